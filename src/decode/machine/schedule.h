/* Who ran on which CPU, and when. Once it is finished, any thread may ask it. */
#ifndef DECODE_MACHINE_SCHEDULE_H
#define DECODE_MACHINE_SCHEDULE_H

#include "base/map.h"
#include "decode/machine/series.h"
#include "decode/machine/validity.h"

/* A thread on a CPU. Each may be -1. */
struct cpu_task {
	int32_t pid, tid;
	int32_t cpu;
};

/* In the order that they have within one nanosecond. */
enum switch_kind {
	SWITCH_PREEMPTED, /* out, although it could have run on */
	SWITCH_OUT,
	SWITCH_IN,
	SWITCH_HINT, /* another kind of record says that it runs */
};

struct context_switch {
	uint64_t time_ns;
	struct cpu_task task;
	enum switch_kind kind;
};

static inline bool switch_is_out(const struct context_switch *change)
{
	return change->kind <= SWITCH_OUT;
}

/* Start with { 0 }, add, then finish. */
struct schedule {
	struct cpu_task *tasks; /* all that the switches name */
	size_t task_count;
	bool has_switches; /* other than hints */
	/* The rest is private. */
	struct map places; /* of the runners, plus one, by their hashes */
	struct series_sorter sorter;
	struct series switches;
	struct map cpus;
};

void schedule_add(struct schedule *schedule, const struct context_switch *change);
void schedule_finish(struct schedule *schedule);
void schedule_free(struct schedule *schedule);

/* Whose the CPU's trace is at TIME, or NULL. Narrows *VALIDITY to where the answer holds. */
const struct cpu_task *schedule_task(const struct schedule *schedule, int32_t cpu, uint64_t time,
				     struct validity *validity);

/* The one thread that ever ran on the CPU, or NULL. */
const struct cpu_task *schedule_only_task(const struct schedule *schedule, int32_t cpu);

/* The switches of all CPUs by time, without the hints. */
struct switch_reader {
	bool ended;
	struct context_switch change; /* unless it has ended */
	/* The rest is private. */
	const struct schedule *schedule;
	struct series_reader next;
};

struct switch_reader schedule_read(const struct schedule *schedule);
void switch_reader_advance(struct switch_reader *reader);

#endif
