/*
 * Keeps the waits that have ended, in bounded memory. Waits compete for room only with those of
 * about the same length, so that no number of short waits can push out a long one. User stacks are
 * far larger than the rest of a wait, and are kept and dropped separately.
 */
#ifndef CAPTURE_WAITS_WAIT_STORE_H
#define CAPTURE_WAITS_WAIT_STORE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/queue.h"
#include "base/wait_records.h"
#include "capture/buffer/history.h"

#define SHORT_WAIT_NS NS_PER_MS

enum {
	WAIT_LENGTHS = 4
};

/* Threads are identified as in the tracepoints, or by their tid if there are none. */
struct wait_facts {
	uint64_t from_ns, to_ns;
	uint64_t runnable_ns;  /* since when it waited only for a CPU, or UNKNOWN */
	uint64_t ran_since_ns; /* the end of the thread's previous wait */
	uint32_t thread;
	uint32_t waker; /* 0 if it is unknown, or was an interrupt */
	bool is_target;
	bool is_routine; /* the thread's previous wait was at the same place, and about as long */
};

/* A record that is absent has the size 0. */
struct whole_wait {
	struct wait_facts facts;
	struct record out, waking, stack, in;
};

struct wait_tier {
	struct history history;
	uint64_t dropped_ns; /* the end of the newest wait that was dropped, or 0 */
	uint64_t longest_dropped_ns;
};

struct wait_store {
	struct wait_tier target[WAIT_LENGTHS], others[WAIT_LENGTHS], stacks[WAIT_LENGTHS];
	struct wait_tier routine_stacks;
	struct wait_tier samples; /* the records that belong to no wait */
	struct queue gaps;        /* struct wait_gap */
	struct bytes scratch;
};

/* A period in which any record may be missing. */
struct wait_gap {
	uint64_t from_ns, to_ns;
};

void wait_store_start(struct wait_store *store, uint64_t unit);
void wait_store_free(struct wait_store *store);

/* WITHOUT_STACK is WAIT's stack record with no user stack, which outlives the whole one. */
void wait_store_add(struct wait_store *store, const struct whole_wait *wait,
		    const struct record *without_stack);

/* Keeps a sample of the target running in the kernel. */
void wait_store_add_record(struct wait_store *store, const struct record *record, uint64_t time_ns);

/* Keeps a note about a wait of the target for as long as that wait. ID is as for wait_note_add. */
void wait_store_add_note(struct wait_store *store, const struct wait_note *note, uint64_t id);

void wait_store_add_gap(struct wait_store *store, struct wait_gap gap);

/* What a snapshot is made from. The records belong to the store or to the tracker. */
struct wait_list {
	struct whole_wait *waits;
	size_t count;
	struct wait_note *notes;
	size_t note_count;
};

/*
 * Appends the waits that ended at SINCE_NS or later to LIST, and notes on those that are missing.
 * A wait's whole stack is listed as a wait of its own. LIST is valid until the store changes.
 */
void wait_store_list(const struct wait_store *store, uint64_t since_ns, struct wait_list *list);

#endif
