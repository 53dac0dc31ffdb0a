#include "decode/machine/schedule.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

struct cpu_schedule {
	struct series tenures; /* since when the trace is whose; the values are places of runners */
	uint64_t left_ns;      /* when the last switch was, if it was one out; else 0 */
};

static size_t place_of(struct schedule *schedule, const struct cpu_task *task)
{
	uint64_t key = XXH3_64bits(task, sizeof(*task));

	for (size_t place; (place = (uintptr_t)map_get(&schedule->places, key)); key++)
		if (memcmp(&schedule->tasks[place - 1], task, sizeof(*task)) == 0)
			return place - 1;
	*ARRAY_ADD(schedule->tasks, schedule->task_count) = *task;
	map_put(&schedule->places, key, (void *)schedule->task_count);
	return schedule->task_count - 1;
}

void schedule_add(struct schedule *schedule, const struct context_switch *change)
{
	uint64_t value = place_of(schedule, &change->task) << SERIES_TIE_BITS | change->kind;

	schedule->has_switches |= change->kind != SWITCH_HINT;
	series_sorter_add(&schedule->sorter, (struct series_entry){ change->time_ns, value });
}

static struct context_switch switch_of(const struct schedule *schedule, struct series_entry entry)
{
	return (struct context_switch){ entry.time_ns,
					schedule->tasks[entry.value >> SERIES_TIE_BITS],
					(enum switch_kind)(entry.value % (1 << SERIES_TIE_BITS)) };
}

static struct cpu_schedule *cpu_of(struct schedule *schedule, int32_t number)
{
	struct cpu_schedule *cpu = map_get(&schedule->cpus, (uint32_t)number);

	if (!cpu) {
		cpu = must_alloc(1, sizeof(*cpu));
		map_put(&schedule->cpus, (uint32_t)number, cpu);
	}
	return cpu;
}

/*
 * With per-task records, others run between a switch out and the next switch in, but they are not
 * traced. The border goes halfway, which allows most for the trace's clock being off.
 */
static void add_tenure(struct schedule *schedule, const struct context_switch *change, size_t place)
{
	struct cpu_schedule *cpu = cpu_of(schedule, change->task.cpu);
	uint64_t since = change->time_ns;
	bool out = switch_is_out(change);

	if (cpu->left_ns && !out)
		since -= (since - cpu->left_ns) / 2;
	cpu->left_ns = out ? change->time_ns : 0;
	if (!cpu->tenures.count)
		series_add(&cpu->tenures, (struct series_entry){ 0, place });
	else if (!out && schedule->tasks[cpu->tenures.last.value].tid != change->task.tid)
		series_add(&cpu->tenures, (struct series_entry){ since, place });
}

void schedule_finish(struct schedule *schedule)
{
	map_free(&schedule->places, NULL);
	schedule->switches = series_sorter_finish(&schedule->sorter);
	for (struct series_reader reader = series_read(&schedule->switches); !reader.ended;
	     series_advance(&reader)) {
		struct context_switch change = switch_of(schedule, reader.entry);

		if (change.task.cpu >= 0)
			add_tenure(schedule, &change, reader.entry.value >> SERIES_TIE_BITS);
	}
}

static void free_cpu(void *cpu)
{
	series_free(&((struct cpu_schedule *)cpu)->tenures);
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
	struct series_entry tenure = { 0 };
	struct series_reader next;

	if (!found)
		return NULL;
	next = series_read_after(&found->tenures, time, &tenure);
	validity_narrow(validity, (struct validity){ tenure.time_ns,
						     next.ended ? UNKNOWN : next.entry.time_ns });
	return &schedule->tasks[tenure.value];
}

const struct cpu_task *schedule_only_task(const struct schedule *schedule, int32_t cpu)
{
	const struct cpu_schedule *found = map_get(&schedule->cpus, (uint32_t)cpu);

	return found && found->tenures.count == 1 ? &schedule->tasks[found->tenures.last.value]
						  : NULL;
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
