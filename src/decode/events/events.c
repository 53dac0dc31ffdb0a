/*
 * Merges the steps of all tracks and the context switches by time, and dispatches each to its
 * handler.
 */
#include <stdlib.h>

#include "base/memory.h"
#include "decode/events/calls.h"
#include "decode/events/holes.h"
#include "decode/events/notes.h"
#include "decode/events/stacks.h"
#include "decode/events/time_range.h"
#include "decode/events/uprobes.h"
#include "decode/events/wait_reader.h"
#include "decode/events/waits.h"
#include "decode/pipeline/pipeline.h"

struct track_reader {
	const struct track *track;
	const struct source *source; /* that of the track's decoder; NULL for perf records */
	size_t index;                /* the track's index in the decoding */
	struct segment_job *job;     /* NULL at the end */
	size_t next;
	uint64_t order;             /* the time of its next step, for merging */
	struct thread_state *state; /* the thread that owns the current steps */
	int32_t thread_cpu;
	int32_t cpu; /* the track's CPU, or -1 */
	bool in_gap; /* no trace has followed its last gap */
};

struct track_merger {
	struct walk *walk;
	struct pipeline *pipeline;
	struct track_reader *readers;
	struct track_reader **heap;
	size_t heap_size;
	struct map by_cpu;
	struct switch_reader switches;
	size_t next_hole;
};

static void forget_flow(struct walk *walk, struct thread_state *state)
{
	calls_cut(walk, state);
	state->trap = 0;
}

/*
 * UNTRACED means that the CPU has no trace at this time, so the thread's stack may be out of date.
 */
static void on_switch(struct walk *walk, const struct context_switch *change, bool untraced)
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

/* Such a gap lies within one thread's flow, so no other thread can have run during it. */
static bool skips_code(const struct step *step)
{
	return step->kind == STEP_GAP && step->detail == GAP_NO_CODE && step->address;
}

static bool is_untraced(const struct track_merger *merger, int32_t cpu, uint64_t time)
{
	const struct track_reader *reader = map_get(&merger->by_cpu, (uint32_t)cpu);
	const struct chunk *last;
	const struct step *next;

	if (!reader)
		return merger->by_cpu.count > 0;
	if (reader->in_gap)
		return true;
	/* A track can cover time after its last step, because kernel code may not be traced. */
	last = reader->track->chunks[reader->track->chunk_count - 1];
	if (!reader->job)
		return last->time_ns == UNKNOWN || time > last->time_ns ||
		       (last->aux_flags & PERF_AUX_FLAG_TRUNCATED);
	next = &reader->job->batch.steps[reader->next];
	return next->kind == STEP_GAP && !skips_code(next);
}

/* Returns the time at which the next hole starts or the waits end, or UNKNOWN. */
static uint64_t next_edge(const struct track_merger *merger)
{
	const struct coverage *coverage = &merger->walk->decoding->machine.coverage;

	return min_u64(merger->next_hole < coverage->hole_count
			       ? coverage->holes[merger->next_hole].period.from_ns
			       : UNKNOWN,
		       merger->walk->waits_ended ? UNKNOWN : waits_end_time(merger->walk));
}

/* Returns the time of the next step from the buffer that has the hole, or UNKNOWN. */
static uint64_t time_after_hole(const struct track_merger *merger, const struct hole *hole)
{
	for (size_t i = 0; hole->next && i < merger->walk->decoding->track_count; i++) {
		const struct track_reader *reader = &merger->readers[i];

		if (reader->job && !reader->track->stream &&
		    reader->track->buffer->index == hole->index &&
		    hole->period.from_ns >= merger->walk->parts[i].period.from_ns)
			return reader->job->batch.steps[reader->next].time_ns;
	}
	return UNKNOWN;
}

/* Handles the edges that are before UNTIL. */
static void on_edges(struct track_merger *merger, uint64_t until)
{
	struct walk *walk = merger->walk;

	for (uint64_t time; (time = next_edge(merger)) < until;) {
		const struct hole *hole;

		if (!walk->waits_ended && time == waits_end_time(walk)) {
			waits_end(walk);
			continue;
		}
		hole = &walk->decoding->machine.coverage.holes[merger->next_hole++];
		holes_add(walk, hole, time_after_hole(merger, hole));
	}
}

static void on_switches(struct track_merger *merger, uint64_t until)
{
	const struct context_switch *change = &merger->switches.change;

	merger->walk->track = NULL;
	for (; !merger->switches.ended && change->time_ns <= until;
	     switch_reader_advance(&merger->switches)) {
		on_edges(merger, change->time_ns);
		on_switch(merger->walk, change,
			  is_untraced(merger, change->task.cpu, change->time_ns));
	}
	on_edges(merger, until);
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
		on_switch(walk, &changes[0], false);
		on_switch(walk, &changes[1], false);
	}
}

static void on_step(struct walk *walk, struct track_reader *reader, const struct step *step)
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
		if (state && (step->kind == STEP_RANGE || skips_code(step))) {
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
		on_switch(walk, batch_payload(batch, step), false);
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

/* Whether the batch has trace, but no time. Decoders never date a change of owner, or some gaps. */
static bool is_untimed(const struct batch *batch)
{
	for (size_t i = 0; i < batch->count && batch->steps[i].time_ns == UNKNOWN; i++)
		if (batch->steps[i].kind != STEP_OWNER && batch->steps[i].kind != STEP_GAP)
			return true;
	return false;
}

/* Steps without time are ordered by when their chunk ended. */
static void find_next_step(struct track_merger *merger, struct track_reader *reader)
{
	uint64_t time;

	while (!reader->job || reader->next == reader->job->batch.count) {
		reader->next = 0;
		reader->job = pipeline_next(merger->pipeline, reader->index);
		merger->walk->failed |= pipeline_has_failed(merger->pipeline);
		if (!reader->job)
			return;
		merger->walk->owners_by |= reader->job->batch.by;
		if (is_untimed(&reader->job->batch) && reader->job->segment.time_ns != UNKNOWN)
			reader->order = reader->job->segment.time_ns;
	}
	time = reader->job->batch.steps[reader->next].time_ns;
	if (time != UNKNOWN)
		reader->order = time;
}

static void sift_down(struct track_merger *merger, size_t at)
{
	struct track_reader **heap = merger->heap;

	for (size_t child; (child = 2 * at + 1) < merger->heap_size; at = child) {
		struct track_reader *parent = heap[at];

		if (child + 1 < merger->heap_size && heap[child + 1]->order < heap[child]->order)
			child++;
		if (parent->order <= heap[child]->order)
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static void start_readers(struct track_merger *merger)
{
	const struct decoding *decoding = merger->walk->decoding;

	merger->readers = must_alloc(decoding->track_count, sizeof(*merger->readers));
	merger->heap = must_alloc(decoding->track_count, sizeof(void *));
	for (size_t i = 0; i < decoding->track_count; i++) {
		struct track_reader *reader = &merger->readers[i];
		const struct track *track = &decoding->tracks[i];

		*reader = (struct track_reader){ track, track->decoder->source, i,
						 .cpu = track->cpu };
		find_next_step(merger, reader);
		if (reader->job)
			merger->heap[merger->heap_size++] = reader;
		if (reader->cpu >= 0 && track->decoder->content == CONTENT_FLOW)
			map_put(&merger->by_cpu, (uint32_t)reader->cpu, reader);
	}
	for (size_t i = merger->heap_size; i--;)
		sift_down(merger, i);
}

/* After a range, takes a short cut through those that follow it, up to the time UNTIL. */
static void on_more_ranges(struct walk *walk, struct track_reader *reader, uint64_t until)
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

/* Processes the earliest track's steps until another track or a switch is due. */
static void merge_next(struct track_merger *merger)
{
	struct walk *walk = merger->walk;
	struct track_reader *reader = merger->heap[0];
	uint64_t until = UNKNOWN;

	on_switches(merger, reader->order);
	walk->track = reader->track;
	if (!merger->switches.ended)
		until = merger->switches.change.time_ns - 1;
	until = min_u64(until, next_edge(merger));
	for (size_t i = 1; i < 3 && i < merger->heap_size; i++)
		until = min_u64(until, merger->heap[i]->order);
	do {
		const struct step *step = &reader->job->batch.steps[reader->next++];

		on_step(walk, reader, step);
		if (step->kind == STEP_RANGE && reader->state)
			on_more_ranges(walk, reader, until);
		find_next_step(merger, reader);
	} while (reader->job && reader->order <= until && !walk->failed);
	if (!reader->job)
		merger->heap[0] = merger->heap[--merger->heap_size];
	sift_down(merger, 0);
}

static void decode_job(const void *context, void *state, struct segment_job *job)
{
	(void)context;
	batch_begin(&job->batch, &job->segment);
	job->segment.decoder->decode(state, &job->segment, &job->batch);
	batch_end(&job->batch);
}

static bool merge(struct walk *walk)
{
	struct pipeline_plan plan = { walk->decoding, &walk->options.filter, walk->options.progress,
				      true,           .work = decode_job,    .parts = walk->parts };
	struct track_merger merger = { .walk = walk, .pipeline = pipeline_start(&plan, walk->err) };

	if (!merger.pipeline)
		return false;
	merger.switches = schedule_read(&walk->decoding->machine.schedule);
	start_readers(&merger);
	while (merger.heap_size && !walk->failed)
		merge_next(&merger);
	if (!walk->failed)
		on_switches(&merger, UNKNOWN);
	for (size_t i = 0; i < walk->thread_count; i++)
		calls_cut(walk, walk->all[i]);
	map_free(&merger.by_cpu, NULL);
	free(merger.heap);
	free(merger.readers);
	return pipeline_end(merger.pipeline, walk->err) && !walk->failed;
}

bool events_walk(struct decoding *decoding, const struct walk_options *options,
		 event_handler handle, void *context, struct walk_result *result, struct error *err)
{
	struct walk walk = { decoding, *options, handle, context, err, .result = result };
	bool done;

	*result = (struct walk_result){ 0 };
	if (options->waits && !(walk.wait_reader = wait_reader_open(decoding, err)))
		return false;
	walk_open(&walk);
	for (size_t i = 0; i < decoding->snapshot->event_count; i++)
		walk.has_switches |= decoding->snapshot->events[i].attr.attr.context_switch;
	time_range_begin(&walk);
	holes_begin(&walk);
	waits_begin(&walk);
	done = merge(&walk);
	if (done) {
		holes_end(&walk);
		notes_write(&walk);
	}
	wait_reader_close(walk.wait_reader);
	walk_close(&walk);
	return done;
}

void walk_result_free(struct walk_result *result)
{
	for (size_t i = 0; i < result->note_count; i++)
		free(result->notes[i]);
	free(result->notes);
	free(result->holes);
	*result = (struct walk_result){ 0 };
}
