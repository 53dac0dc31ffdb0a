/* Merges the steps of all tracks, the context switches and the holes by time. */
#include <stdlib.h>

#include "base/memory.h"
#include "decode/events/calls.h"
#include "decode/events/holes.h"
#include "decode/events/notes.h"
#include "decode/events/steps.h"
#include "decode/events/time_range.h"
#include "decode/events/wait_reader.h"
#include "decode/events/waits.h"
#include "decode/pipeline/pipeline.h"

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
	return next->kind == STEP_GAP && !step_skips_code(next);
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
		steps_handle_switch(merger->walk, change,
				    is_untraced(merger, change->task.cpu, change->time_ns));
	}
	on_edges(merger, until);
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

		steps_handle(walk, reader, step);
		if (step->kind == STEP_RANGE && reader->state)
			steps_handle_more_ranges(walk, reader, until);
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
