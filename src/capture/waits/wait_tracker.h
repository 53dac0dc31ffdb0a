/*
 * Follows every thread from one switch to the next, and passes each wait to the store when it ends.
 * Until then the wait's records stay with its thread, where nothing can overwrite them.
 */
#ifndef CAPTURE_WAITS_WAIT_TRACKER_H
#define CAPTURE_WAITS_WAIT_TRACKER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "capture/plan/plan.h"
#include "capture/waits/blocked_sample.h"
#include "capture/waits/wait_store.h"

/* A wait is read from /proc once it has lasted this long without a stack. */
#define READ_PROC_AFTER_NS (4 * NS_PER_MS)
/* A few younger ones are read as samples of the rest. Still younger ones would end too soon. */
#define SAMPLE_PROC_AFTER_NS (250 * NS_PER_US)

/* A wait of the target in which it was runnable for long. */
struct delay {
	int32_t pid, tid;
	uint64_t from_ns, to_ns;
};

struct wait_tracker {
	const struct wait_plan *plan;
	struct wait_store store;
	uint64_t note_id;
	bool same_ids; /* the tracepoints use auxtop's thread IDs, or there are no tracepoints */
	bool inherits; /* the children of the target's threads are the target's too */
	const struct cpus *traced_cpus; /* on which every thread is the target's; or NULL */
	int32_t own_pid;
	uint64_t started_ns;       /* the caller sets it before the first record */
	struct map threads;        /* struct tracked_thread, by the ID in the tracepoints */
	struct map members;        /* the set of the target's threads, by tid */
	uint32_t *last_out;        /* for each CPU, the thread that left it last */
	uint64_t *target_switches; /* for each CPU, how often a thread of the target has left it */
	uint32_t *stackless;       /* the target's threads that may be waiting without a stack */
	size_t stackless_count;
	uint64_t stack_bytes; /* of the waits that have not ended */
	struct bytes scratch;
	int32_t last_target;  /* the tid of the target's thread that left a CPU last */
	struct delay *delays; /* the caller empties this list */
	size_t delay_count;
};

void wait_tracker_start(struct wait_tracker *tracker, const struct plan *plan, uint64_t note_id);
void wait_tracker_free(struct wait_tracker *tracker);

/* Marks a thread as the target's. If it MAY_WAIT at NOW_NS, it is then read from /proc. */
void wait_tracker_add_target(struct wait_tracker *tracker, int32_t tid, bool may_wait,
			     uint64_t now_ns);

/* Applies a record of EVENT. Pass the records of all CPUs in order of time. */
void wait_tracker_handle(struct wait_tracker *tracker, enum wait_event event,
			 const struct record *record);

/*
 * Fills OUT with at most MAX of the target's threads whose wait needs a stack from /proc, and
 * returns their number. At most MAX_SHORT of them are samples of short waits. Each wait is returned
 * only once.
 */
size_t wait_tracker_stackless(struct wait_tracker *tracker, uint64_t now_ns,
			      struct blocked_thread *out, size_t max, size_t max_short);

/* Attaches SAMPLE to the wait of BLOCKED, unless that has ended. */
void wait_tracker_add_stack(struct wait_tracker *tracker, const struct blocked_thread *blocked,
			    const struct record *sample);

/* Ends all waits at the start of GAP, in which the events were off. */
void wait_tracker_skip(struct wait_tracker *tracker, struct wait_gap gap);

/* Like wait_store_list(), but adds the waits that have not ended by NOW_NS. */
void wait_tracker_list(const struct wait_tracker *tracker, uint64_t since_ns, uint64_t now_ns,
		       struct wait_list *list);

#endif
