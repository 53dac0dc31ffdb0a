/* The newest calls that a trigger has timed and found normal. A snapshot keeps them to compare. */
#ifndef CAPTURE_TRIGGERS_RECENT_CALLS_H
#define CAPTURE_TRIGGERS_RECENT_CALLS_H

#include "base/queue.h"
#include "base/snapshot.h"

enum {
	MAX_RECENT_CALLS = 4096
};

/* Start with { 0 }. The times are CLOCK_MONOTONIC. */
struct recent_calls {
	struct queue calls;
};

/*
 * Add the calls in the order in which they end. The oldest is dropped when there are too many.
 * CALLEE tells apart the system calls that one trigger times, and is 0 for other triggers.
 */
void recent_calls_add(struct recent_calls *recent, struct normal_call call, uint64_t callee);

/*
 * Copies the calls of CALLEE to SNAPSHOT. Adding OFFSET_NS to a time converts it to the snapshot's
 * clock.
 */
void recent_calls_save(const struct recent_calls *recent, uint64_t callee, uint64_t offset_ns,
		       struct snapshot *snapshot);

void recent_calls_free(struct recent_calls *recent);

#endif
