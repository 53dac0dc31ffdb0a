/*
 * A firing is one activation of a trigger. The gate applies the trigger policy (warm-up, cool-down,
 * limit and delay) to decide whether a firing produces a snapshot.
 */
#ifndef CAPTURE_TRIGGERS_FIRING_H
#define CAPTURE_TRIGGERS_FIRING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/queue.h"
#include "base/timed_calls.h"
#include "capture/triggers/trigger.h"

struct firing {
	uint32_t trigger; /* the trigger's ID */
	enum trigger_kind kind;
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint64_t call_ns; /* the duration of the call, or UNKNOWN */
	int32_t tid;      /* or -1 */
	uint64_t callee;  /* as for recent_calls_add() */
	char detail[160];
	struct call_details call;
};

/* Returns a firing at the current time, with no call duration and no thread. */
struct firing firing_now(void);

/*
 * Whether its snapshot must be self-contained, including trace that an earlier one already saved.
 */
bool firing_wants_whole(const struct firing *firing);

/* Whether it reports the target's exit, which happens once and is never suppressed or delayed. */
bool firing_is_last(const struct firing *firing);

struct gate {
	struct trigger_policy policy;
	/* Requests the snapshot. Returns false if none will be taken. */
	bool (*fire)(void *context, const struct firing *firing);
	void *context;
	uint64_t opened_ns;
	uint64_t last_ns;
	uint64_t count;
	struct queue delayed;
};

/* Starts the warm-up. Set policy, fire and context before calling it. */
void gate_open(struct gate *gate, uint64_t now_ns);
void gate_free(struct gate *gate);

/* Returns whether the limit on firings has been reached. */
bool gate_is_spent(const struct gate *gate);

/* Fires now or after the delay. Returns false if the firing is suppressed. */
bool gate_submit(struct gate *gate, const struct firing *firing);

/* Fires the delayed firings that are due by NOW_NS. Returns when the next is due, or UNKNOWN. */
uint64_t gate_release(struct gate *gate, uint64_t now_ns);

#endif
