/* Builds the schedule of each CPU from context-switch records. */
#include "decode/machine/schedule.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

struct cpu_schedule {
	/* Each entry is the time at which a task gets the CPU, and that task's index. */
	struct series runs;
	uint64_t left_ns; /* the time of the last switch if it was a switch out, else 0 */
};

static size_t task_index(struct schedule *schedule, const struct cpu_task *task)
{
	uint64_t key = XXH3_64bits(task, sizeof(*task));

	for (size_t index; (index = (uintptr_t)map_get(&schedule->indexes, key)); key++)
		if (memcmp(&schedule->tasks[index - 1], task, sizeof(*task)) == 0)
			return index - 1;
	*ARRAY_ADD(schedule->tasks, schedule->task_count) = *task;
	map_put(&schedule->indexes, key, (void *)schedule->task_count);
	return schedule->task_count - 1;
}

void schedule_add(struct schedule *schedule, const struct context_switch *change)
{
	uint64_t value = task_index(schedule, &change->task) << SERIES_TIE_BITS | change->kind;

	schedule->has_switches |= change->kind != SWITCH_HINT;
	series_sorter_add(&schedule->sorter, (struct series_entry){ change->time_ns, value });
}

static struct context_switch switch_of(const struct schedule *schedule, struct series_entry entry)
{
	return (struct context_switch){ entry.time_ns,
					schedule->tasks[entry.value >> SERIES_TIE_BITS],
					(enum switch_kind)(entry.value % (1 << SERIES_TIE_BITS)) };
}

/*
 * With per-task records, other threads run between a switch out and the next switch in, but they
 * are not traced. The boundary is placed halfway, which tolerates the largest error in the trace's
 * clock.
 */
static void add_run(struct schedule *schedule, const struct context_switch *change, size_t index)
{
	struct cpu_schedule *cpu = map_get(&schedule->cpus, (uint32_t)change->task.cpu);
	uint64_t since = change->time_ns;
	bool out = switch_is_out(change);

	if (!cpu) {
		cpu = must_alloc(1, sizeof(*cpu));
		map_put(&schedule->cpus, (uint32_t)change->task.cpu, cpu);
	}
	if (cpu->left_ns && !out)
		since -= (since - cpu->left_ns) / 2;
	cpu->left_ns = out ? change->time_ns : 0;
	if (!cpu->runs.count)
		series_add(&cpu->runs, (struct series_entry){ 0, index });
	else if (!out && schedule->tasks[cpu->runs.last.value].tid != change->task.tid)
		series_add(&cpu->runs, (struct series_entry){ since, index });
}

void schedule_finish(struct schedule *schedule)
{
	map_free(&schedule->indexes, NULL);
	schedule->switches = series_sorter_finish(&schedule->sorter);
	for (struct series_reader reader = series_read(&schedule->switches); !reader.ended;
	     series_advance(&reader)) {
		struct context_switch change = switch_of(schedule, reader.entry);

		if (change.task.cpu >= 0)
			add_run(schedule, &change, reader.entry.value >> SERIES_TIE_BITS);
	}
}

static void free_cpu(void *cpu)
{
	series_free(&((struct cpu_schedule *)cpu)->runs);
	free(cpu);
}

void schedule_free(struct schedule *schedule)
{
	map_free(&schedule->cpus, free_cpu);
	series_free(&schedule->switches);
	free(schedule->tasks);
}

const struct cpu_task *schedule_task(const struct schedule *schedule, int32_t cpu, uint64_t time,
				     struct validity *validity)
{
	const struct cpu_schedule *found = map_get(&schedule->cpus, (uint32_t)cpu);
	struct series_entry run = { 0 };
	struct series_reader next;

	if (!found)
		return NULL;
	next = series_read_after(&found->runs, time, &run);
	validity_narrow(validity, (struct validity){ run.time_ns,
						     next.ended ? UNKNOWN : next.entry.time_ns });
	return &schedule->tasks[run.value];
}

const struct cpu_task *schedule_only_task(const struct schedule *schedule, int32_t cpu)
{
	const struct cpu_schedule *found = map_get(&schedule->cpus, (uint32_t)cpu);

	return found && found->runs.count == 1 ? &schedule->tasks[found->runs.last.value] : NULL;
}

void switch_reader_advance(struct switch_reader *reader)
{
	while (!(reader->ended = reader->next.ended)) {
		reader->change = switch_of(reader->schedule, reader->next.entry);
		series_advance(&reader->next);
		if (reader->change.kind != SWITCH_HINT)
			return;
	}
}

struct switch_reader schedule_read(const struct schedule *schedule)
{
	struct switch_reader reader = { .schedule = schedule,
					.next = series_read(&schedule->switches) };

	switch_reader_advance(&reader);
	return reader;
}
