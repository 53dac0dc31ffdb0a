/*
 * The time that a snapshot spans, and the holes in it: the intervals of which a buffer's data is
 * not in the snapshot. Initialize with { 0 }, call coverage_add_stop() for each stop, then
 * coverage_finish(). After that, any thread may query it.
 */
#ifndef DECODE_MACHINE_COVERAGE_H
#define DECODE_MACHINE_COVERAGE_H

#include "base/periods.h"
#include "decode/machine/stops.h"

enum hole_reason {
	HOLE_OVERWRITTEN,
	HOLE_CUT,       /* it was older than the snapshot size allowed */
	HOLE_NOT_SAVED, /* it lies between two snapshots, or two recordings */
	HOLE_PAUSED,
	HOLE_REASONS,
};

struct hole {
	struct period period;
	enum hole_reason reason;
	uint32_t index;   /* of the buffer */
	int32_t cpu, tid; /* of the buffer; both are -1 if several CPUs share it */
	/* For the first two reasons: the data that follows the hole. Otherwise NULL. */
	const struct saved_period *next;
};

struct coverage {
	struct period period; /* from the first buffer's start to the last one's end, or empty */
	/* The part of PERIOD in which every buffer is known to have been recording, or empty. */
	struct period recorded;
	bool all_cpus;      /* a thread cannot have run on a CPU that has no buffer */
	bool dropped;       /* some records were dropped, at times that are not known */
	struct hole *holes; /* by start time */
	size_t hole_count;
	struct saved_period *saved; /* private */
	size_t saved_count;
};

void coverage_add_stop(struct coverage *coverage, const struct trace_stop *stop);
void coverage_finish(struct coverage *coverage, const struct snapshot *snapshot);
void coverage_free(struct coverage *coverage);

/* Returns "overwritten", "cut", "not_saved" or "paused". */
const char *hole_name(enum hole_reason reason);

/* Returns whether the hole may hide something that thread TID did. */
static inline bool hole_affects(const struct hole *hole, int32_t tid)
{
	return hole->cpu >= 0 || hole->tid < 0 || hole->tid == tid;
}

#endif
