/* Chooses the bytes for a snapshot, copies them, and splits the copy into chunks. */
#include "capture/buffer/copy_range.h"

#include "base/memory.h"

/* Returns the first record boundary at or after STREAM_OFFSET. */
static uint64_t align_cut(const struct aux_state *aux, uint64_t stream_offset)
{
	for (size_t i = 0; i < aux->spans.count; i++) {
		const struct aux_span *span = queue_at(&aux->spans, i);
		uint64_t end = span->stream_offset + span->size;

		if (stream_offset < end)
			return end - (end - stream_offset) / aux->source->record_size *
					     aux->source->record_size;
	}
	return stream_offset;
}

struct copy_range copy_range_choose(const struct aux_state *aux, const struct copy_request *request)
{
	uint64_t first = max_u64(aux_state_oldest(aux), sub_sat(aux->written, request->max));
	uint64_t wanted = request->whole ? first : max_u64(first, aux->saved), stream_offset;

	if (wanted != aux->saved)
		wanted = align_cut(aux, wanted);
	stream_offset = wanted;
	/*
	 * Add a decoder's lead-in from the saved bytes. Without overwrite mode they have been freed
	 * for reuse.
	 */
	if (aux->overwritten && wanted == aux->saved && aux->saved < aux->written)
		stream_offset = max_u64(first, sub_sat(aux->saved, 3 * aux->sync_period));
	return (struct copy_range){ stream_offset, stream_offset, wanted, aux->written,
				    .copied = stream_offset };
}

uint64_t copy_range_copy(const struct aux_state *aux, struct copy_range *range, uint8_t *block,
			 uint64_t max)
{
	uint64_t total = min_u64(max, range->end - range->copied);

	for (uint64_t left = total; left;) {
		const struct aux_span *span = queue_at(&aux->spans, range->span);
		uint64_t skip = range->copied - span->stream_offset;
		uint64_t size = min_u64(sub_sat(span->size, skip), left);

		aux_state_read(aux, span->area, span->aux_offset + skip,
			       block + (range->copied - range->stream_offset), size);
		range->copied += size;
		range->span += skip + size >= span->size;
		left -= size;
	}
	return total;
}

bool copy_range_trim(const struct aux_state *aux, struct copy_range *range, uint64_t intact)
{
	bool harmless = intact <= max_u64(range->start, range->validated);

	range->validated = range->copied;
	if (harmless || range->start == range->end)
		return true;
	if (intact > range->wanted)
		intact = range->wanted = align_cut(aux, intact);
	range->start = intact;
	return range->start < range->end;
}

/* Spans that continue each other, and so form one chunk. */
struct run {
	const uint8_t *copy; /* the copy of the byte at START */
	const struct aux_span *first;
	const struct aux_span *last;
	uint64_t start;
	uint64_t end;
	uint64_t next_record; /* a stream offset after START where a record is known to begin */
};

static void move_start(struct run *run, uint64_t start)
{
	run->copy += start - run->start;
	run->start = start;
}

/*
 * If AUX records were lost, only the wrap canary shows a lap, and a run that nearly fills the area
 * has overwritten the canary. It may then be a whole lap later than it seems.
 */
static bool may_follow_a_lap(const struct aux_state *aux, const struct run *run)
{
	return aux->loss_inexact && aux->source->head == HEAD_WRAPPING && aux->overwritten &&
	       run->end - run->start + aux->canary.size > aux->wrap;
}

/* Moves the run's start to where a decoder can begin. */
static void trim_start(const struct aux_state *aux, const struct copy_range *range, struct run *run)
{
	const struct source *source = aux->source;
	size_t at;

	if (run->start < range->wanted) {
		bool found = run->end > range->wanted &&
			     source->last_sync(run->copy, run->end - run->start,
					       range->wanted - run->start, &at);

		move_start(run, found ? run->start + at : min_u64(range->wanted, run->end));
	} else if (source->find_record &&
		   (run->first->start_overwritten || run->start > run->first->stream_offset) &&
		   (run->start != aux->saved || run->first->start_overwritten)) {
		bool found = source->find_record(run->copy, run->next_record - run->start, &at);

		move_start(run, found ? run->start + at : run->next_record);
	}
}

static void add_chunk(const struct aux_state *aux, const struct extent *bytes,
		      const struct run *run, const struct chunk *model, struct snapshot *snapshot)
{
	struct buffer_summary *summary = &snapshot->summary.buffers[model->buffer];
	struct chunk *chunk = ARRAY_ADD(snapshot->chunks, snapshot->chunk_count);

	*chunk = *model;
	chunk->kind = CHUNK_TRACE;
	chunk->stream_offset = run->start;
	chunk->restart = run->start > aux->saved || may_follow_a_lap(aux, run) ||
			 (run->first->restart && run->start == run->first->stream_offset);
	chunk->aux_flags |= run->last->flags;
	chunk->cpu = aux->areas[run->first->area].cpu;
	chunk->tid = aux->areas[run->first->area].tid;
	chunk->time_ns = run->last->to_ns;
	chunk->bytes = extent_slice(bytes, (uint64_t)(run->copy - extent_memory(bytes)),
				    run->end - run->start);
	summary->bytes += chunk->bytes.size;
	summary->from_ns = min_u64(summary->from_ns, run->first->from_ns);
}

/* Returns the run that begins at span *AT, and advances *AT past it. */
static struct run next_run(const struct aux_state *aux, const struct copy_range *range, size_t *at)
{
	struct run run = { .first = queue_at(&aux->spans, (*at)++) };

	run.last = run.first;
	for (; *at < aux->spans.count; ++*at) {
		const struct aux_span *span = queue_at(&aux->spans, *at);

		if (span->restart || span->start_overwritten || span->area != run.first->area ||
		    span->stream_offset >= range->end)
			break;
		run.last = span;
	}
	run.start = max_u64(run.first->stream_offset, range->start);
	run.end = min_u64(run.last->stream_offset + run.last->size, range->end);
	run.next_record = min_u64(run.first->stream_offset + run.first->size, range->end);
	return run;
}

void copy_range_add_chunks(struct aux_state *aux, const struct copy_range *range,
			   const struct extent *bytes, const struct chunk *model,
			   struct snapshot *snapshot)
{
	struct buffer_summary *summary = &snapshot->summary.buffers[model->buffer];
	uint64_t dropped = range->end - aux->saved;

	for (size_t at = 0; at < aux->spans.count && range->start < range->end;) {
		const struct aux_span *span = queue_at(&aux->spans, at);
		struct run run;

		if (span->stream_offset >= range->end)
			break;
		if (span->stream_offset + span->size <= range->start) {
			at++;
			continue;
		}
		run = next_run(aux, range, &at);
		run.copy = extent_memory(bytes) + (run.start - range->stream_offset);
		trim_start(aux, range, &run);
		if (aux->source->whole_records && (run.last->flags & PERF_AUX_FLAG_PARTIAL))
			run.end = run.start +
				  aux->source->whole_records(run.copy, run.end - run.start);
		if (run.start == run.end)
			continue;
		add_chunk(aux, bytes, &run, model, snapshot);
		dropped -= sub_sat(run.end, max_u64(run.start, aux->saved));
	}
	summary->lost = tally_add(summary->lost, aux_state_lost(aux, dropped));
	summary->laps = aux_state_laps(aux, 0);
	summary->wrapped = summary->laps.value > 0 || aux->overflowed;
	aux->saved = range->end;
	aux->loss_inexact = false;
	aux->sink_lost = 0;
	aux->overcount = 0;
	aux_state_unpin(aux);
}
