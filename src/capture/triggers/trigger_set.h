/* The state that the files behind triggers.h share. */
#ifndef CAPTURE_TRIGGERS_TRIGGER_SET_H
#define CAPTURE_TRIGGERS_TRIGGER_SET_H

#include "capture/triggers/calls.h"
#include "capture/triggers/members.h"
#include "capture/triggers/sites.h"
#include "capture/triggers/triggers.h"

struct trigger {
	struct trigger_spec spec;
	struct trigger_status status;
	struct sites sites;
	uint64_t due_ns; /* every's next turn */
	bool held_back;  /* fill: this crossing has been counted as suppressed */
};

struct trigger_order {
	enum order_kind kind;
	uint64_t ticket;
	char text[LONGEST_TRIGGER];
};

struct triggers {
	struct triggers_setup setup;
	struct members members;
	pthread_t thread;
	bool running;
	int wakeup_fd;

	/* The thread's own. */
	struct probes probes;
	struct site_context site_context;
	struct calls calls;
	int *exit_watches; /* one for each -p; -1 once it has ended */
	uint32_t last_id;

	pthread_mutex_t lock;               /* for what follows, and the triggers' statuses */
	struct trigger *list[MAX_TRIGGERS]; /* only the thread changes it */
	uint32_t count;
	struct queue orders;
	struct queue mappings; /* that have not been looked at; each owns its path */
	bool finishing;
	bool target_ended;
};

/* Puts FIRING to the gate, and counts it. The lock must be held. False if it is suppressed. */
bool triggers_offer(struct triggers *triggers, struct trigger *trigger, struct firing *firing);

/* These are the thread's. */
void triggers_carry_out(struct triggers *triggers, const struct trigger_order *order);
void triggers_consider(struct triggers *triggers, const struct mapping_record *mapping);

/* Opens all probes again, for a CPU that has come online. */
void triggers_rearm(struct triggers *triggers);

void trigger_free(struct trigger *trigger);

#endif
