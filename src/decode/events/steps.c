#include "decode/events/steps.h"

#include "decode/events/calls.h"
#include "decode/events/holes.h"
#include "decode/events/stacks.h"
#include "decode/events/uprobes.h"
#include "decode/events/wait_reader.h"
#include "decode/events/waits.h"

static void forget_flow(struct walk *walk, struct thread_state *state)
{
	calls_cut(walk, state);
	state->trap = 0;
}

void steps_handle_switch(struct walk *walk, const struct context_switch *change, bool untraced)
{
	const struct cpu_task *who = &change->task;
	struct thread_state *state =
		walk_thread(walk, who->pid, who->tid, who->cpu, change->time_ns);
	bool out = switch_is_out(change);

	waits_add_switch(walk, state, change);
	if (who->tid == walk->call_tid)
		holes_add_running(walk, who->cpu, change->time_ns, out);
	if (untraced && out && !state->ran)
		forget_flow(walk, state);
	state->stack_suspect |= untraced;
	state->ran &= out;
}

bool step_skips_code(const struct step *step)
{
	return step->kind == STEP_GAP && step->detail == GAP_NO_CODE && step->address;
}

static void end_stack(struct walk *walk, struct thread_state *state, enum gap_reason reason)
{
	state->stack_suspect = true;
	if (reason != GAP_START)
		state->traced_ns = UNKNOWN;
	if (reason != GAP_START || !state->left.paused)
		forget_flow(walk, state);
}

static void report_gap(struct walk *walk, const struct track_reader *reader,
		       const struct step *step)
{
	const struct trace_filter *filter = &walk->options.filter;
	struct traced_event event = { .kind = TRACED_GAP,
				      .cpu = reader->cpu,
				      .time_ns = step->time_ns,
				      .value = step->value,
				      .reason = step->detail };
	struct thread_state *state = reader->state;

	event.duration_ns = event.address = event.image_address = event.count = UNKNOWN;
	holes_add_gap(walk, state, step->time_ns);
	walk->result->gaps[event.reason].count++;
	walk->result->gaps[event.reason].bytes += step->value == UNKNOWN ? 0 : step->value;
	if (state && step->address)
		walk_set_location(&event, walk_locate(walk, state, step->address, step->time_ns));
	if (event.function && event.reason == GAP_NO_CODE)
		map_put(&walk->missing_code, (uintptr_t)event.function->image,
			event.function->image);
	event.thread = state ? &state->thread : NULL;
	if (state ? walk_accepts(walk, state, step->time_ns)
		  : filter_accepts(filter, reader->cpu, filter->pid, filter->tid, step->time_ns))
		walk_emit(walk, &event);
}

/*
 * Without timestamps and switch records, any thread that was on this track may have run again
 * during the gap.
 */
static void on_gap(struct walk *walk, struct track_reader *reader, const struct step *step)
{
	enum gap_reason reason = step->detail;
	struct thread_state *state = reader->state;
	bool unordered = step->time_ns == UNKNOWN ||
			 !walk->decoding->machine.schedule.has_switches || reader->cpu < 0;

	reader->in_gap = true;
	if (state && state->track == reader->track)
		end_stack(walk, state, reason);
	for (size_t i = 0; unordered && !step->address && i < walk->thread_count; i++)
		if (walk->all[i]->track == reader->track)
			end_stack(walk, walk->all[i], reason);
	/* Where earlier trace was skipped, a decoder may need a while to find a sync point. */
	if (reason == GAP_START || (reason == GAP_UNSYNCED && walk->parts[reader->index].start &&
				    reader->order < walk->options.filter.from_ns))
		return;
	/* Sampled stacks lose their switch records along with the samples. */
	for (size_t i = 0;
	     reader->track->decoder->content == CONTENT_SAMPLES && i < walk->thread_count; i++)
		if (reader->cpu < 0 || walk->all[i]->cpu == reader->cpu)
			walk->all[i]->out_ns = UNKNOWN;
	report_gap(walk, reader, step);
}

/*
 * Returns the time of a step for comparison with stops, or 0. If each stop ends a chunk, as with
 * CoreSight, the chunk's end time is exact, while the trace's own timestamps are sparse or absent.
 */
static uint64_t time_among_stops(const struct track_reader *reader, const struct step *step)
{
	uint64_t time = reader->source->restarts ? reader->job->segment.time_ns : step->time_ns;

	return time == UNKNOWN ? 0 : time;
}

/*
 * Returns whether the reader's thread, whose flow resumes at STEP, has run with tracing off since
 * its last flow. Resuming at the same instruction does not disprove that: a loop can get there
 * again.
 */
static bool ran_during_stop(const struct walk *walk, const struct track_reader *reader,
			    const struct step *step)
{
	const struct stops *stops = &walk->decoding->machine.stops;
	const struct segment *segment = &reader->job->segment;
	const struct thread_state *state = reader->state;
	bool elsewhere = calls_resumes_elsewhere(state, step->address);

	if (reader->source->restarts)
		return stops_end_between(stops, state->thread.tid, state->traced_ns,
					 time_among_stops(reader, step));
	if (step->time_ns != UNKNOWN)
		return stops_overlap(stops, state->thread.tid, state->traced_ns, step->time_ns,
				     !elsewhere);
	/*
	 * For PT without timestamps, only the segment is known. The BTS decoder locates stops
	 * itself.
	 */
	return elsewhere && reader->source->sync_period &&
	       stops_next_stream_offset(stops, segment->chunk, segment->stream_offset) <
		       segment->stream_offset + segment->size;
}

/* Passes a step with a code address to UPDATE, which maintains the call stack. */
static void on_flow(struct walk *walk, const struct track_reader *reader, const struct step *step,
		    void (*update)(struct walk *, struct thread_state *, const struct step *))
{
	struct thread_state *state = reader->state;
	struct step translated;

	/* Without the gap, a call would seem to last through the stop, or a signal to have come. */
	if ((state->left.paused || !state->stack.depth) && state->traced_ns != UNKNOWN &&
	    ran_during_stop(walk, reader, step)) {
		end_stack(walk, state, GAP_MISSING);
		report_gap(walk, reader,
			   &(struct step){ step->time_ns, 0, UNKNOWN, 0, STEP_GAP, GAP_MISSING });
	}
	translated = uprobes_translate(walk, state, step);
	update(walk, state, &translated);
}

static void on_owner(struct walk *walk, struct track_reader *reader, const struct step *step)
{
	struct thread_state *state = walk_thread(walk, (int32_t)step->count, (int32_t)step->address,
						 (int32_t)step->value, step->time_ns);

	/* Without timestamps, the order of a thread's runs on different CPUs is unknown. */
	state->stack_suspect |=
		step->time_ns == UNKNOWN &&
		(!reader->state || reader->state->thread.index != state->thread.index);
	reader->thread_cpu = (int32_t)step->value;
	reader->state = state;
}

static void on_value(struct walk *walk, struct thread_state *state, const struct step *step)
{
	struct traced_event event = walk_event(TRACED_VALUE, state, step->time_ns);

	walk->values++;
	if (!walk_accepts(walk, state, step->time_ns))
		return;
	if (step->address)
		walk_set_location(&event, walk_locate(walk, state, step->address, step->time_ns));
	event.value = step->value;
	state->seen = true;
	walk_emit(walk, &event);
}

/* A perf.data may have its switches only as sched_switch. */
static void on_sample(struct walk *walk, const struct event_sample *taken)
{
	struct context_switch changes[2];

	stacks_add_sample(walk, taken);
	if (walk->wait_reader && !walk->has_switches &&
	    wait_reader_switches(walk->wait_reader, taken, changes)) {
		steps_handle_switch(walk, &changes[0], false);
		steps_handle_switch(walk, &changes[1], false);
	}
}

void steps_handle(struct walk *walk, struct track_reader *reader, const struct step *step)
{
	const struct batch *batch = &reader->job->batch;
	struct thread_state *state = reader->state;

	if (state && step->kind != STEP_OWNER)
		state->cpu = reader->thread_cpu;
	if (state && state->thread.tid == walk->call_tid && step->kind == STEP_RANGE)
		holes_add_running(walk, state->cpu, step->time_ns, false);
	switch ((enum step_kind)step->kind) {
	case STEP_RANGE:
	case STEP_GAP:
		if (state && (step->kind == STEP_RANGE || step_skips_code(step))) {
			reader->in_gap = false;
			state->track = reader->track;
			on_flow(walk, reader, step,
				step->kind == STEP_RANGE ? calls_run : calls_skip);
			if (step->kind == STEP_GAP)
				report_gap(walk, reader, step);
			state->traced_ns = time_among_stops(reader, step);
		} else if (step->kind == STEP_GAP) {
			on_gap(walk, reader, step);
		}
		break;
	case STEP_OWNER:
		on_owner(walk, reader, step);
		break;
	case STEP_SAMPLE:
		on_sample(walk, batch_payload(batch, step));
		break;
	case STEP_SWITCH:
		steps_handle_switch(walk, batch_payload(batch, step), false);
		break;
	case STEP_OPERATION:
		if (state)
			stacks_add_operation(walk, state, step, batch_payload(batch, step));
		break;
	case STEP_VALUE:
		if (state)
			on_value(walk, state, step);
		break;
	case STEP_INTERRUPT:
		if (state)
			on_flow(walk, reader, step, calls_interrupt);
		break;
	case STEP_PAUSE:
		if (!state)
			break;
		/* A decoder that reads ahead can date the last range after the pause. */
		if (state->traced_ns != UNKNOWN && step->time_ns != UNKNOWN &&
		    !reader->source->restarts)
			state->traced_ns = min_u64(state->traced_ns, step->time_ns);
		calls_pause(walk, state);
		break;
	}
}

void steps_handle_more_ranges(struct walk *walk, struct track_reader *reader, uint64_t until)
{
	const struct batch *batch = &reader->job->batch;
	struct thread_state *state = reader->state;
	const struct step *last = calls_run_on(walk, state, batch->steps + reader->next,
					       batch->steps + batch->count, until) -
				  1;

	reader->next = (size_t)(last + 1 - batch->steps);
	if (last->time_ns != UNKNOWN)
		reader->order = last->time_ns;
	state->traced_ns = time_among_stops(reader, last);
	if (state->thread.tid == walk->call_tid)
		holes_add_running(walk, state->cpu, last->time_ns, false);
}
