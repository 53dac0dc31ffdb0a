/* Turns context switches into waits, including those of which only one end was recorded. */
#include "decode/events/waits.h"

#include "decode/events/wait_reader.h"

/* A thread with no sample in this many periods of a clock event did not run. */
#define SILENT_PERIODS 20

/*
 * Returns whether the absence of a switch record shows that there was no switch. A filter by CPU
 * leaves the samples of the other CPUs unread, and with them their switch records.
 */
static bool has_every_switch(const struct walk *walk)
{
	const struct machine_state *machine = &walk->decoding->machine;

	return machine->coverage.all_cpus && !machine->coverage.dropped && !machine->lost_records &&
	       walk->options.filter.cpu < 0;
}

/*
 * In a perf.data with hardware trace, the switch records may include threads that were not traced.
 * There, a thread's waits count only once it has had trace, or if the filter asks for them.
 */
static bool is_wanted(const struct walk *walk, const struct thread_state *state)
{
	const struct machine_state *machine = &walk->decoding->machine;
	const struct trace_filter *filter = &walk->options.filter;

	if (state->thread.tid <= 0)
		return false;
	if (state->seen || machine->coverage.saved_count || filter->pid >= 0 || filter->tid >= 0)
		return true;
	return !machine->cpu_wide &&
	       (walk->decoding->content == CONTENT_SAMPLES || !filter_is_empty(filter));
}

static const struct thread_record *record_of(const struct walk *walk,
					     const struct thread_state *state, uint64_t time)
{
	struct validity ignored = ALWAYS;

	return machine_thread(&walk->decoding->machine, state->thread.tid, time, &ignored);
}

/*
 * For a thread whose switch out is not in the snapshot: returns the time since which a switch would
 * have been recorded, or UNKNOWN.
 */
static uint64_t watched_since(const struct walk *walk, const struct thread_state *state,
			      uint64_t time)
{
	const struct period *recorded = &walk->decoding->machine.coverage.recorded;
	const struct thread_record *record = record_of(walk, state, time);
	uint64_t since = max_u64(walk->blind_until_ns, state->blind_until_ns);

	if (!has_every_switch(walk) || (!since && !period_length(*recorded)) ||
	    (state->switched_ns && state->switched_ns >= since))
		return UNKNOWN;
	since = max_u64(since, period_length(*recorded) ? recorded->from_ns : 0);
	since = max_u64(since, record ? record->since_ns : 0);
	return since < time ? since : UNKNOWN;
}

/* Reports EVENT with the reason for the wait that it ends, if that is wanted and known. */
static void emit_with_reason(struct walk *walk, struct traced_event *event)
{
	struct wait wait;

	if (walk->wait_reader && event->kind != TRACED_SWITCH_OUT &&
	    event->duration_ns != UNKNOWN &&
	    wait_reader_find(walk->wait_reader, event->thread->tid,
			     event->time_ns - event->duration_ns / 2, &wait))
		event->wait = &wait;
	walk_emit(walk, event);
	event->wait = NULL;
}

/* Reports the part of a wait that is within the filter, if no switch in ends it there. */
static void emit_wait(struct walk *walk, struct thread_state *state, struct period wait)
{
	const struct trace_filter *filter = &walk->options.filter;
	const struct thread_record *record = record_of(walk, state, wait.from_ns);
	struct traced_event event;

	wait = period_within(wait, (struct period){ filter->from_ns, filter->to_ns });
	/* The last switch out of a thread that has exited begins no wait. */
	if (!period_length(wait) || !is_wanted(walk, state) ||
	    (record && record->exit_ns && record->exit_ns <= wait.from_ns) ||
	    !filter_accepts(filter, state->switch_cpu, state->thread.pid, state->thread.tid,
			    wait.to_ns))
		return;
	event = walk_event(TRACED_OFF_CPU, state, wait.to_ns);
	event.cpu = state->switch_cpu;
	event.duration_ns = period_length(wait);
	event.cut = walk->has_waits = true;
	state->reported_ns = wait.to_ns;
	emit_with_reason(walk, &event);
}

void waits_add_switch(struct walk *walk, struct thread_state *state,
		      const struct context_switch *change)
{
	const struct trace_filter *filter = &walk->options.filter;
	const struct cpu_task *who = &change->task;
	uint64_t time = change->time_ns, since = state->out_ns;
	bool out = switch_is_out(change);
	struct traced_event event =
		walk_event(out ? TRACED_SWITCH_OUT : TRACED_SWITCH_IN, state, time);

	event.cpu = state->switch_cpu = who->cpu;
	event.preempted = change->kind == SWITCH_PREEMPTED;
	if (!out && time != UNKNOWN) {
		bool in_part = false;

		/* The stream of waits keeps a wait whose start the holes hide. */
		if (since == UNKNOWN && walk->wait_reader) {
			since = wait_reader_start(walk->wait_reader, who->tid, time);
			in_part = since < state->reported_ns;
			since = max_u64(since, state->reported_ns);
		}
		event.cut = in_part || since == UNKNOWN || since < filter->from_ns;
		if (since == UNKNOWN)
			since = watched_since(walk, state, time);
		event.duration_ns = elapsed(max_u64(since, filter->from_ns), time);
		/* A part that waits_end() has reported is no longer included. */
		if (time > filter->to_ns)
			emit_wait(walk, state, (struct period){ since, time });
	}
	if (is_wanted(walk, state) && filter_accepts(filter, who->cpu, who->pid, who->tid, time)) {
		walk->has_waits = true;
		emit_with_reason(walk, &event);
	}
	state->switched_ns = time;
	/* During a hole, the thread may come back unnoticed on the CPU that has the hole. */
	state->out_ns = out && time >= max_u64(walk->blind_until_ns, state->blind_until_ns)
				? time
				: UNKNOWN;
	if (out && state->out_ns == UNKNOWN)
		state->switched_ns = 0;
}

/* Returns whether the event would have sampled any thread that ran for LENGTH_NS. */
static bool samples_all_work(const struct perf_event_attr *attr, uint64_t length_ns)
{
	uint64_t period_ns =
		attr->freq ? NS_PER_S / max_u64(attr->sample_freq, 1) : attr->sample_period;

	return (event_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
		event_is_software(attr, PERF_COUNT_SW_TASK_CLOCK)) &&
	       attr->context_switch && !attr->exclude_user && !attr->exclude_kernel &&
	       length_ns / SILENT_PERIODS >= period_ns;
}

void waits_begin(struct walk *walk)
{
	const struct machine_state *machine = &walk->decoding->machine;
	const struct snapshot_event *event = walk->decoding->event;
	const struct thread_record *record;
	struct map opened = { 0 };

	if (walk->decoding->content != CONTENT_SAMPLES || !machine->coverage.saved_count)
		return;
	for (size_t i = 0; i < event->id_count; i++)
		if (event->ids[i].tid > 0)
			map_put(&opened, (uint32_t)event->ids[i].tid, walk);
	/* A thread is traced if the event was opened on it, or if it was born with the event. */
	for (size_t at = 0; opened.count && (record = map_next(&machine->threads, &at));)
		if (map_get(&opened, (uint32_t)record->tid) ||
		    (event->attr.attr.inherit && record->since_ns))
			walk_thread(walk, record->pid, record->tid, -1, record->since_ns)
				->is_target = true;
	map_free(&opened, NULL);
}

/*
 * Returns the start of the wait that the thread is in at TIME, or UNKNOWN. A thread that waits
 * throughout leaves no switch record, but neither does one that runs throughout. Only the absence
 * of samples tells them apart.
 */
static uint64_t waiting_since(const struct walk *walk, const struct thread_state *state,
			      uint64_t time)
{
	uint64_t since;

	if (state->out_ns != UNKNOWN || walk->decoding->content != CONTENT_SAMPLES ||
	    (!state->is_target && state->switch_cpu < 0))
		return state->out_ns;
	since = watched_since(walk, state, time);
	if (since == UNKNOWN || state->sampled_ns >= since ||
	    !samples_all_work(&walk->decoding->event->attr.attr, time - since))
		return UNKNOWN;
	return since;
}

void waits_add_hole(struct walk *walk, const struct hole *hole)
{
	uint64_t time = hole->period.from_ns, *blind_until = &walk->blind_until_ns;
	bool can_tell = has_every_switch(walk) && !walk->waits_ended;

	if (!hole_hides_switches(walk->decoding, hole, hole->tid))
		return;
	for (size_t i = 0; i < walk->thread_count; i++) {
		struct thread_state *state = walk->all[i];

		if (!hole_affects(hole, state->thread.tid))
			continue;
		if (can_tell)
			emit_wait(walk, state,
				  (struct period){ waiting_since(walk, state, time), time });
		state->out_ns = UNKNOWN;
	}
	if (!hole_affects(hole, -1))
		blind_until = &walk_thread_by_id(walk, hole->tid, time)->blind_until_ns;
	*blind_until = max_u64(*blind_until, hole->period.to_ns);
}

uint64_t waits_end_time(const struct walk *walk)
{
	const struct coverage *coverage = &walk->decoding->machine.coverage;

	return min_u64(walk->options.filter.to_ns,
		       period_length(coverage->recorded) ? coverage->recorded.to_ns : UNKNOWN);
}

void waits_end(struct walk *walk)
{
	uint64_t end = waits_end_time(walk);
	bool can_tell =
		has_every_switch(walk) && period_length(walk->decoding->machine.coverage.recorded);

	walk->waits_ended = true;
	for (size_t i = 0; can_tell && i < walk->thread_count; i++) {
		struct thread_state *state = walk->all[i];

		state->out_ns = waiting_since(walk, state, end);
		emit_wait(walk, state, (struct period){ state->out_ns, end });
		/* Another buffer may reach a little further, and have the rest of the wait. */
		state->out_ns = max_u64(state->out_ns, end);
	}
}
