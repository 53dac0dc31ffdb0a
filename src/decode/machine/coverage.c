/* Finds the holes between the periods that each buffer's snapshots cover. */
#include "decode/machine/coverage.h"

#include <stdlib.h>

#include "base/cpus.h"
#include "base/memory.h"

/* The gauge stops the trace briefly and often. Those stops are reported as gaps in the flow. */
#define MIN_PAUSE_NS (5 * NS_PER_MS)

const char *hole_name(enum hole_reason reason)
{
	static const char *const names[HOLE_REASONS] = { "overwritten", "cut", "not_saved",
							 "paused" };

	return names[reason];
}

void coverage_add_stop(struct coverage *coverage, const struct trace_stop *stop)
{
	struct period period = { stop->from_ns, stop->to_ns };

	if (period_length(period) >= MIN_PAUSE_NS)
		*ARRAY_ADD(coverage->holes, coverage->hole_count) =
			(struct hole){ period, HOLE_PAUSED, stop->idx, stop->cpu, stop->tid, NULL };
}

static void add_hole(struct coverage *coverage, const struct saved_period *next,
		     struct period period, enum hole_reason reason)
{
	if (period_length(period))
		*ARRAY_ADD(coverage->holes, coverage->hole_count) = (struct hole){
			period,    reason,    next->index,
			next->cpu, next->tid, reason == HOLE_NOT_SAVED ? NULL : next
		};
}

/* An empty snapshot is not saved and takes no ID, so nothing is missing between adjacent IDs. */
static bool follows(const struct saved_period *before, const struct saved_period *next)
{
	return next->id == before->id + 1 && next->generation == before->generation;
}

/* SAVED has the periods of one buffer, sorted by the start of their data. */
static void add_buffer(struct coverage *coverage, const struct saved_period *saved, size_t count)
{
	const struct saved_period *latest = NULL;
	uint64_t from_ns = UNKNOWN, end_ns;
	bool exact = true;

	for (size_t i = 0; i < count; i++) {
		from_ns = min_u64(from_ns, saved[i].period.from_ns);
		exact &= saved[i].exact;
	}
	end_ns = from_ns;
	for (const struct saved_period *next = saved; next < saved + count; next++) {
		bool lossy = next->held_ns > next->period.from_ns;
		bool adjacent = !latest || follows(latest, next);
		uint64_t start_ns = adjacent ? end_ns : max_u64(end_ns, next->period.from_ns);

		add_hole(coverage, next, (struct period){ end_ns, start_ns }, HOLE_NOT_SAVED);
		if (lossy || !latest)
			add_hole(coverage, next, (struct period){ start_ns, next->held_ns },
				 next->cut ? HOLE_CUT : HOLE_OVERWRITTEN);
		if (next->period.to_ns >= end_ns) {
			end_ns = next->period.to_ns;
			latest = next;
		}
	}
	coverage->period.from_ns = min_u64(coverage->period.from_ns, from_ns);
	coverage->period.to_ns = max_u64(coverage->period.to_ns, end_ns);
	coverage->recorded =
		period_within(coverage->recorded, (struct period){ from_ns, exact ? end_ns : 0 });
}

static int by_buffer_and_start(const void *a, const void *b)
{
	const struct saved_period *first = a, *second = b;

	if (first->index != second->index)
		return compare_u64(first->index, second->index);
	if (first->held_ns != second->held_ns)
		return compare_u64(first->held_ns, second->held_ns);
	return compare_u64(first->id, second->id);
}

static int by_start(const void *a, const void *b)
{
	const struct hole *first = a, *second = b;

	if (first->period.from_ns != second->period.from_ns)
		return compare_u64(first->period.from_ns, second->period.from_ns);
	return compare_u64(first->index, second->index);
}

/* A perf.data does not say which CPUs were recorded, and is taken to have them all. */
static bool has_all_cpus(const struct snapshot *snapshot)
{
	const struct summary *summary = &snapshot->summary;
	size_t count = 0;

	for (size_t i = 0; i < summary->buffer_count; i++) {
		struct error ignored;
		struct cpus cpus;

		if (!summary->buffers[i].cpus || summary->buffers[i].tid >= 0 ||
		    !cpus_parse(summary->buffers[i].cpus, &cpus, &ignored))
			return true;
		count += cpus_count(&cpus);
	}
	return count >= snapshot->machine.cpus_online;
}

void coverage_finish(struct coverage *coverage, const struct snapshot *snapshot)
{
	struct saved_period *saved;
	size_t count = snapshot->period_count;

	if (count)
		coverage->saved = must_copy(snapshot->periods, count, sizeof(*saved));
	else
		saved_periods_add(&coverage->saved, &count, snapshot);
	saved = coverage->saved;
	coverage->saved_count = count;
	coverage->all_cpus = has_all_cpus(snapshot);
	for (size_t i = 0; i < snapshot->summary.buffer_count; i++)
		coverage->dropped |= snapshot->summary.buffers[i].flags.lost_records ||
				     (snapshot->summary.mode == MODE_FULL &&
				      snapshot->summary.buffers[i].lost.value);
	if (count) {
		coverage->period.from_ns = coverage->recorded.to_ns = UNKNOWN;
		qsort(saved, count, sizeof(*saved), by_buffer_and_start);
	}
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && saved[end].index == saved[first].index)
			end++;
		add_buffer(coverage, saved + first, end - first);
	}
	if (coverage->hole_count)
		qsort(coverage->holes, coverage->hole_count, sizeof(*coverage->holes), by_start);
	/* The stop in which the snapshot itself was copied belongs to the next one. */
	while (count && coverage->hole_count &&
	       coverage->holes[coverage->hole_count - 1].period.from_ns >= coverage->period.to_ns)
		coverage->hole_count--;
}

void coverage_free(struct coverage *coverage)
{
	free(coverage->holes);
	free(coverage->saved);
}
