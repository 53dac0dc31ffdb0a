/* Intervals of time, and the interval that a snapshot covers in each of its buffers. */
#ifndef BASE_PERIODS_H
#define BASE_PERIODS_H

#include "base/snapshot.h"

struct period {
	uint64_t from_ns, to_ns;
};

#define ALL_TIME ((struct period){ 0, UNKNOWN })

static inline uint64_t period_length(struct period period)
{
	return sub_sat(period.to_ns, period.from_ns);
}

/* The result has no length if the two do not overlap. */
static inline struct period period_within(struct period period, struct period limits)
{
	return (struct period){ max_u64(period.from_ns, limits.from_ns),
				min_u64(period.to_ns, limits.to_ns) };
}

static inline uint64_t period_overlap(struct period a, struct period b)
{
	return period_length(period_within(a, b));
}

/* Returns the time of the call that fired the trigger. It has no length if that is not known. */
static inline struct period summary_call_period(const struct summary *summary)
{
	if (summary->call_ns == UNKNOWN || summary->time_ns == UNKNOWN)
		return (struct period){ 0, 0 };
	return (struct period){ sub_sat(summary->time_ns, summary->call_ns), summary->time_ns };
}

/* Sorts the periods, and joins those that touch. Returns how many are left. */
size_t periods_join(struct period *periods, size_t count);

/* What one snapshot has of one buffer. */
struct saved_period {
	uint64_t id; /* of the snapshot */
	uint32_t index, generation;
	int32_t cpu, tid;
	struct period period; /* the time that the snapshot was meant to cover */
	uint64_t held_ns;     /* what was written before this is lost */
	uint64_t bytes, buffer_size;
	bool cut;   /* the snapshot size limited what was saved */
	bool exact; /* if false, PERIOD was inferred from the times of the data */
};

/* Appends an item for each buffer of SNAPSHOT whose times are known. SNAPSHOT is not a merge. */
void saved_periods_add(struct saved_period **periods, size_t *count,
		       const struct snapshot *snapshot);

#endif
