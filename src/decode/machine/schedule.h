/*
 * Records which thread ran on each CPU at any time. After schedule_finish(), any thread may query
 * it.
 */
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

/* Switches with the same timestamp are sorted in this order. */
enum switch_kind {
	SWITCH_PREEMPTED, /* switched out while still runnable */
	SWITCH_OUT,
	SWITCH_IN,
	SWITCH_HINT, /* another type of record shows that the thread is running */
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

/* Initialize with { 0 }, call schedule_add() for each switch, then schedule_finish(). */
struct schedule {
	struct cpu_task *tasks; /* every task that a switch names */
	size_t task_count;
	bool has_switches; /* other than hints */
	/* The rest is private. */
	struct map indexes; /* maps a task's hash to its index in TASKS, plus one */
	struct series_sorter sorter;
	struct series switches;
	struct map cpus;
};

void schedule_add(struct schedule *schedule, const struct context_switch *change);
void schedule_finish(struct schedule *schedule);
void schedule_free(struct schedule *schedule);

/*
 * Returns the task that the CPU's trace belongs to at TIME, or NULL. Narrows *VALIDITY to the range
 * in which the result is valid.
 */
const struct cpu_task *schedule_task(const struct schedule *schedule, int32_t cpu, uint64_t time,
				     struct validity *validity);

/* Returns the only thread that ever ran on the CPU, or NULL if there was not exactly one. */
const struct cpu_task *schedule_only_task(const struct schedule *schedule, int32_t cpu);

/* Iterates over the switches of all CPUs in time order, skipping the hints. */
struct switch_reader {
	bool ended;
	struct context_switch change; /* valid unless ENDED is set */
	/* The rest is private. */
	const struct schedule *schedule;
	struct series_reader next;
};

struct switch_reader schedule_read(const struct schedule *schedule);
void switch_reader_advance(struct switch_reader *reader);

#endif
