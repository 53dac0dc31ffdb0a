/* Applies the filter to the snapshot's holes, and measures them against the triggered call. */
#include "decode/events/holes.h"

#include <stdlib.h>

#include "decode/events/waits.h"

void holes_begin(struct walk *walk)
{
	const struct summary *summary = &walk->decoding->snapshot->summary;
	const struct trace_filter *filter = &walk->options.filter;
	struct period call = summary_call_period(summary);

	walk->call_tid = INT32_MIN;
	walk->call_cpu = -1;
	/* The filter would leave the other CPUs, or a part of the call, unread. */
	if (summary->call_ns == UNKNOWN || summary->time_ns == UNKNOWN || filter->cpu >= 0 ||
	    period_overlap(call, walk->result->decoded) < period_length(call) ||
	    !walk->decoding->machine.coverage.saved_count)
		return;
	walk->result->call.period = call;
	if (summary->trigger_tid > 0)
		walk->call_tid = summary->trigger_tid;
}

static bool passes_filter(const struct walk *walk, const struct hole *hole)
{
	const struct trace_filter *filter = &walk->options.filter;
	struct validity ignored = ALWAYS;
	const struct thread_record *owner;

	if (hole_affects(hole, -1))
		return filter->cpu < 0 || hole->cpu < 0 || hole->cpu == filter->cpu;
	owner = machine_thread(&walk->decoding->machine, hole->tid, hole->period.from_ns, &ignored);
	return (filter->tid < 0 || filter->tid == hole->tid) &&
	       (filter->pid < 0 || !owner || filter->pid == owner->pid);
}

/* Returns whether the hole is in the buffer that the call's thread writes to while on CPU. */
static bool hides_run(const struct walk *walk, const struct hole *hole, int32_t cpu)
{
	return hole->cpu >= 0 ? hole->cpu == cpu : hole_affects(hole, walk->call_tid);
}

void holes_add(struct walk *walk, const struct hole *hole, uint64_t next_ns)
{
	const struct trace_filter *filter = &walk->options.filter;
	struct hole found = *hole;
	struct traced_event event = { .kind = TRACED_HOLE, .cpu = hole->cpu, .hole = &found };

	waits_add_hole(walk, hole);
	/* For hardware trace, a snapshot may have only a lower bound on the time of its start. */
	if (hole->next && next_ns <= hole->next->period.to_ns)
		found.period.to_ns = max_u64(found.period.to_ns, next_ns);
	if (hides_run(walk, hole, walk->call_cpu))
		walk->call_cpu = -1;
	*ARRAY_ADD(walk->holes, walk->hole_count) = found;
	found.period =
		period_within(found.period, (struct period){ filter->from_ns, filter->to_ns });
	if (!period_length(found.period) || !passes_filter(walk, hole))
		return;
	*ARRAY_ADD(walk->result->holes, walk->result->hole_count) = found;
	event.time_ns = found.period.from_ns;
	event.duration_ns = period_length(found.period);
	event.address = event.image_address = event.count = event.value = UNKNOWN;
	if (!hole_affects(hole, -1))
		event.thread = &walk_thread_by_id(walk, hole->tid, event.time_ns)->thread;
	walk_emit(walk, &event);
}

void holes_add_running(struct walk *walk, int32_t cpu, uint64_t time, bool leaves)
{
	/* Without switch records, the thread may have been elsewhere between two samples. */
	if (time == UNKNOWN || !walk->has_switches)
		return;
	if (cpu < 0)
		return;
	if (cpu != walk->call_cpu) {
		walk->call_cpu = -1;
		/* Beside hardware trace, switch records may reach into a hole. */
		for (size_t i = 0; i < walk->hole_count; i++)
			if (hides_run(walk, &walk->holes[i], cpu) &&
			    time < walk->holes[i].period.to_ns)
				return;
		ARRAY_ADD(walk->call_runs, walk->call_run_count)->from_ns = time;
	}
	walk->call_runs[walk->call_run_count - 1].to_ns = time;
	walk->call_cpu = leaves ? -1 : cpu;
}

void holes_add_gap(struct walk *walk, const struct thread_state *state, uint64_t time)
{
	struct call_coverage *call = &walk->result->call;

	call->gaps += time > call->period.from_ns && time < call->period.to_ns &&
		      (!state || state->thread.tid <= 0 || state->thread.tid == walk->call_tid);
}

/* Returns how much of PERIOD is in any of the COUNT periods in ALL, which it reorders. */
static uint64_t overlap_with_any(struct period period, struct period *all, size_t count)
{
	uint64_t sum = 0;

	count = periods_join(all, count);
	for (size_t i = 0; i < count; i++)
		sum += period_overlap(all[i], period);
	return sum;
}

/* Assumes that the buffer filled at the same rate during the hole, and adds a quarter. */
static void size_for_call(struct call_coverage *call, const struct hole *hole)
{
	const struct saved_period *next = hole->next;
	uint64_t held_ns = sub_sat(next->period.to_ns, hole->period.to_ns), bytes, size = KIB;

	if (!held_ns || !next->bytes)
		return;
	bytes = scale(next->bytes, sub_sat(next->period.to_ns, call->period.from_ns), held_ns);
	while (size - size / 5 < bytes && size < UINT64_C(1) << 62)
		size *= 2;
	if (size > next->buffer_size)
		call->buffer_size = max_u64(call->buffer_size, size);
}

/*
 * A hole in any buffer may hide a part of the call, except while the thread is known to have been
 * running on another CPU.
 */
static void measure_call(struct walk *walk, struct call_coverage *call)
{
	struct period *periods =
		must_alloc(walk->hole_count + walk->call_run_count + 1, sizeof(*periods));
	size_t count = 0;
	uint64_t missing_ns;

	periods[count++] = (struct period){ 0, walk->decoding->machine.coverage.period.from_ns };
	for (size_t i = 0; i < walk->hole_count; i++)
		if (hole_affects(&walk->holes[i], walk->call_tid))
			periods[count++] = walk->holes[i].period;
	for (size_t i = 0; i < walk->call_run_count; i++)
		periods[count++] = walk->call_runs[i];
	missing_ns = overlap_with_any(call->period, periods, count) -
		     overlap_with_any(call->period, walk->call_runs, walk->call_run_count);
	call->held_ns = period_length(call->period) - missing_ns;
	for (const struct hole *hole = walk->holes;
	     missing_ns && hole < walk->holes + walk->hole_count; hole++)
		if (hole->next && hole_affects(hole, walk->call_tid) &&
		    period_overlap(hole->period, call->period))
			size_for_call(call, hole);
	free(periods);
}

uint64_t holes_length(const struct hole *holes, size_t count, unsigned reasons)
{
	struct period *periods = must_alloc(count + 1, sizeof(*periods));
	size_t used = 0;
	uint64_t length;

	for (size_t i = 0; i < count; i++)
		if (reasons & 1U << holes[i].reason)
			periods[used++] = holes[i].period;
	length = overlap_with_any(ALL_TIME, periods, used);
	free(periods);
	return length;
}

void holes_end(struct walk *walk)
{
	const struct trace_filter *filter = &walk->options.filter;
	struct walk_result *result = walk->result;
	struct period period = walk->decoding->machine.coverage.period;

	for (size_t i = 0; i < result->hole_count; i++) {
		if (!period_length(period))
			period = result->holes[i].period;
		period.from_ns = min_u64(period.from_ns, result->holes[i].period.from_ns);
		period.to_ns = max_u64(period.to_ns, result->holes[i].period.to_ns);
	}
	result->period = period_within(period, (struct period){ filter->from_ns, filter->to_ns });
	result->uncovered_ns = holes_length(result->holes, result->hole_count, ~0U);
	if (period_length(result->call.period))
		measure_call(walk, &result->call);
}
