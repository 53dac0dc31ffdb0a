#include "capture/buffer/copy_range.h"

#include "base/memory.h"

/* The first position from STREAM_OFFSET on at which trace may be cut. */
static uint64_t align_cut(const struct aux_state *aux_state, uint64_t stream_offset)
{
	for (size_t i = 0; i < aux_state->spans.count; i++) {
		const struct aux_span *span = queue_at(&aux_state->spans, i);
		uint64_t end = span->stream_offset + span->size;

		if (stream_offset < end)
			return end - (end - stream_offset) / aux_state->source->record_size *
					     aux_state->source->record_size;
	}
	return stream_offset;
}

struct copy_range copy_range_choose(const struct aux_state *aux_state,
				    const struct copy_request *request)
{
	uint64_t first =
		max_u64(aux_state_oldest(aux_state), sub_sat(aux_state->written, request->max));
	uint64_t wanted = request->whole ? first : max_u64(first, aux_state->saved), stream_offset;

	if (wanted != aux_state->saved)
		wanted = align_cut(aux_state, wanted);
	stream_offset = wanted;
	/* Where nothing is overwritten, saved bytes have been given back to the writer. */
	if (aux_state->overwritten && wanted == aux_state->saved &&
	    aux_state->saved < aux_state->written)
		stream_offset =
			max_u64(first, sub_sat(aux_state->saved, 3 * aux_state->sync_period));
	return (struct copy_range){ stream_offset, stream_offset, wanted, aux_state->written,
				    .copied = stream_offset };
}

uint64_t copy_range_copy(const struct aux_state *aux_state, struct copy_range *copy_range,
			 uint8_t *block, uint64_t max)
{
	uint64_t total = min_u64(max, copy_range->end - copy_range->copied);

	for (uint64_t left = total; left;) {
		const struct aux_span *span = queue_at(&aux_state->spans, copy_range->span);
		uint64_t skip = copy_range->copied - span->stream_offset;
		uint64_t size = min_u64(sub_sat(span->size, skip), left);

		aux_state_read(aux_state, span->area, span->aux_offset + skip,
			       block + (copy_range->copied - copy_range->stream_offset), size);
		copy_range->copied += size;
		copy_range->span += skip + size >= span->size;
		left -= size;
	}
	return total;
}

bool copy_range_trim(const struct aux_state *aux_state, struct copy_range *copy_range,
		     uint64_t intact)
{
	bool harmless = intact <= max_u64(copy_range->start, copy_range->proved);

	copy_range->proved = copy_range->copied;
	if (harmless || copy_range->start == copy_range->end)
		return true;
	if (intact > copy_range->wanted)
		intact = copy_range->wanted = align_cut(aux_state, intact);
	copy_range->start = intact;
	return copy_range->start < copy_range->end;
}

/* Spans that follow on from each other, and so make one chunk. */
struct run {
	const uint8_t *copy; /* of the byte at START */
	const struct aux_span *first;
	const struct aux_span *last;
	uint64_t start;
	uint64_t end;
	uint64_t next_record; /* a position after START that is known to start a record */
};

static void move_start(struct run *run, uint64_t start)
{
	run->copy += start - run->start;
	run->start = start;
}

/* Moves the run's start to where a decoder can begin. */
static void trim_start(const struct aux_state *aux_state, const struct copy_range *copy_range,
		       struct run *run)
{
	const struct source *source = aux_state->source;
	size_t at;

	if (run->start < copy_range->wanted) {
		bool found = run->end > copy_range->wanted &&
			     source->last_sync(run->copy, run->end - run->start,
					       copy_range->wanted - run->start, &at);

		move_start(run, found ? run->start + at : min_u64(copy_range->wanted, run->end));
	} else if (source->find_record &&
		   (run->first->start_overwritten || run->start > run->first->stream_offset) &&
		   (run->start != aux_state->saved || run->first->start_overwritten)) {
		bool found = source->find_record(run->copy, run->next_record - run->start, &at);

		move_start(run, found ? run->start + at : run->next_record);
	}
}

static void add_chunk(const struct aux_state *aux_state, const struct extent *bytes,
		      const struct run *run, const struct chunk *model, struct snapshot *snapshot)
{
	struct buffer_summary *summary = &snapshot->summary.buffers[model->buffer];
	struct chunk *chunk = ARRAY_ADD(snapshot->chunks, snapshot->chunk_count);

	*chunk = *model;
	chunk->kind = CHUNK_TRACE;
	chunk->stream_offset = run->start;
	chunk->restart = run->start > aux_state->saved ||
			 (run->first->restart && run->start == run->first->stream_offset);
	chunk->aux_flags |= run->last->flags;
	chunk->cpu = aux_state->areas[run->first->area].cpu;
	chunk->tid = aux_state->areas[run->first->area].tid;
	chunk->time_ns = run->last->to_ns;
	chunk->bytes = extent_slice(bytes, (uint64_t)(run->copy - extent_memory(bytes)),
				    run->end - run->start);
	summary->bytes += chunk->bytes.size;
	summary->from_ns = min_u64(summary->from_ns, run->first->from_ns);
}

/* Finds the run that begins at span *AT, and steps past it. */
static struct run next_run(const struct aux_state *aux_state, const struct copy_range *copy_range,
			   size_t *at)
{
	struct run run = { .first = queue_at(&aux_state->spans, (*at)++) };

	run.last = run.first;
	for (; *at < aux_state->spans.count; ++*at) {
		const struct aux_span *span = queue_at(&aux_state->spans, *at);

		if (span->restart || span->start_overwritten || span->area != run.first->area ||
		    span->stream_offset >= copy_range->end)
			break;
		run.last = span;
	}
	run.start = max_u64(run.first->stream_offset, copy_range->start);
	run.end = min_u64(run.last->stream_offset + run.last->size, copy_range->end);
	run.next_record = min_u64(run.first->stream_offset + run.first->size, copy_range->end);
	return run;
}

void copy_range_add_chunks(struct aux_state *aux_state, const struct copy_range *copy_range,
			   const struct extent *bytes, const struct chunk *model,
			   struct snapshot *snapshot)
{
	struct buffer_summary *summary = &snapshot->summary.buffers[model->buffer];
	uint64_t dropped = copy_range->end - aux_state->saved;

	for (size_t at = 0; at < aux_state->spans.count && copy_range->start < copy_range->end;) {
		const struct aux_span *span = queue_at(&aux_state->spans, at);
		struct run run;

		if (span->stream_offset >= copy_range->end)
			break;
		if (span->stream_offset + span->size <= copy_range->start) {
			at++;
			continue;
		}
		run = next_run(aux_state, copy_range, &at);
		run.copy = extent_memory(bytes) + (run.start - copy_range->stream_offset);
		trim_start(aux_state, copy_range, &run);
		if (aux_state->source->whole_records && (run.last->flags & PERF_AUX_FLAG_PARTIAL))
			run.end = run.start +
				  aux_state->source->whole_records(run.copy, run.end - run.start);
		if (run.start == run.end)
			continue;
		add_chunk(aux_state, bytes, &run, model, snapshot);
		dropped -= sub_sat(run.end, max_u64(run.start, aux_state->saved));
	}
	summary->lost = tally_add(summary->lost, aux_state_lost(aux_state, dropped));
	summary->laps = aux_state_laps(aux_state, 0);
	summary->wrapped = summary->laps.value > 0 || aux_state->overflowed;
	aux_state->saved = copy_range->end;
	aux_state->doubt = false;
	aux_state->unseen = 0;
	aux_state->overcount = 0;
	aux_state_unpin(aux_state);
}
