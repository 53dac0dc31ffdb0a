/* The private state of triggers.c, trigger_arming.c and trigger_polling.c. */
#ifndef CAPTURE_TRIGGERS_TRIGGER_SET_H
#define CAPTURE_TRIGGERS_TRIGGER_SET_H

#include "capture/triggers/calls.h"
#include "capture/triggers/members.h"
#include "capture/triggers/site_search.h"
#include "capture/triggers/triggers.h"

struct trigger {
	struct trigger_spec spec;
	struct trigger_status status;
	struct site_context site_context;
	struct sites sites;
	uint64_t armed_ns; /* a call that began earlier may lack hits, and is not timed */
	int32_t late_pid;  /* the last process that got breakpoints after it had started to run */
	uint64_t late_ns;
	unsigned announcements;
	bool warned_of_short_programs;
	uint64_t due_ns;    /* every: when it fires next */
	bool is_suppressed; /* fill: this crossing was already counted as suppressed */
};

struct trigger_command {
	enum trigger_op kind;
	uint64_t ticket;
	char text[LONGEST_TRIGGER];
};

struct triggers {
	struct triggers_setup setup;
	struct members members;
	pthread_t thread;
	bool running;
	int wakeup_fd;

	/* Used only by the trigger thread. */
	struct probes probes;
	struct calls calls;
	int *exit_watches; /* a pidfd for each -p process, or -1 once it has exited */
	uint32_t last_id;
	bool explained_uprobes;

	pthread_mutex_t lock;               /* protects what follows, and each status */
	struct trigger *list[MAX_TRIGGERS]; /* only the trigger thread changes it */
	uint32_t count;
	struct queue commands;
	struct queue mappings; /* not yet searched; each owns its path */
	bool finishing;
	bool target_ended;
	int32_t daemon; /* the trigger thread makes it the target's child; or 0 */
};

/* Passes FIRING to the gate and counts it. Hold the lock. Returns false if it is suppressed. */
bool triggers_fire(struct triggers *triggers, struct trigger *trigger, struct firing *firing);

/* Only the trigger thread calls these. */
void triggers_run_command(struct triggers *triggers, const struct trigger_command *command);
void triggers_scan_mapping(struct triggers *triggers, const struct mapping_record *mapping);

/* Reviews the triggers whose review is due (see sites_review()). Returns when the next one is. */
uint64_t triggers_review(struct triggers *triggers);

/* Reopens all probes after a CPU has come online. */
void triggers_rearm(struct triggers *triggers);

void trigger_free(struct trigger *trigger);

#endif
