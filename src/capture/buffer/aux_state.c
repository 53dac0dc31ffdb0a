#include "capture/buffer/aux_state.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
	FINEST_SPANS = 64, /* small spans are joined until each is this part of the buffer */
	MAX_SPANS = 65536,
};

#define BREAKS_STREAM (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)

void aux_state_start(struct aux_state *aux_state, uint64_t now_ns)
{
	aux_state->spans = QUEUE_OF(struct aux_span);
	aux_state->time_ns = now_ns;
	aux_state->capacity = aux_state->reach;
}

void aux_state_add_area(struct aux_state *aux_state, const uint8_t *bytes, int32_t cpu, int32_t tid)
{
	*ARRAY_ADD(aux_state->areas, aux_state->area_count) =
		(struct aux_area){ .bytes = bytes, .cpu = cpu, .tid = tid };
}

void aux_state_free(struct aux_state *aux_state)
{
	queue_free(&aux_state->spans);
	free(aux_state->canary.bytes);
	free(aux_state->areas);
}

static void forget_overwritten(struct aux_state *aux_state)
{
	for (struct aux_span *span; (span = queue_oldest(&aux_state->spans));) {
		uint64_t behind = max_u64(aux_state->areas[span->area].head - span->aux_offset,
					  aux_state->written - span->stream_offset);
		uint64_t gone = sub_sat(behind, aux_state->reach);

		if (gone < span->size) {
			span->stream_offset += gone;
			span->aux_offset += gone;
			span->size -= gone;
			span->start_overwritten |= gone > 0;
			return;
		}
		queue_pop(&aux_state->spans);
	}
}

static bool can_join(const struct aux_state *aux_state, const struct aux_span *last,
		     const struct aux_span *next)
{
	if (!last || last->area != next->area ||
	    last->aux_offset + last->size != next->aux_offset || (last->flags & BREAKS_STREAM))
		return false;
	/* A decoder finds its way again after a restart that it was not told of. */
	if (aux_state->spans.count >= MAX_SPANS)
		return true;
	return !next->restart && last->flags == next->flags &&
	       last->size + next->size <= aux_state->reach / FINEST_SPANS;
}

void aux_state_add(struct aux_state *aux_state, size_t area, uint64_t aux_offset, uint64_t size,
		   uint32_t flags, uint64_t time_ns)
{
	struct aux_span *last = queue_newest(&aux_state->spans);
	struct aux_span span = {
		.stream_offset = aux_state->written,
		.aux_offset = aux_offset,
		.size = size,
		.from_ns = aux_state->time_ns,
		.to_ns = max_u64(time_ns, aux_state->time_ns),
		.area = (uint32_t)area,
		.flags = flags,
		.restart = aux_state->next_restarts || aux_state->source->restarts,
	};

	aux_state->areas[area].head = aux_offset + size;
	aux_state->written += size;
	aux_state->time_ns = span.to_ns;
	aux_state->doubt |= (flags & PERF_AUX_FLAG_TRUNCATED) != 0;
	aux_state->next_restarts = (flags & BREAKS_STREAM) || (aux_state->next_restarts && !size);
	if (size && can_join(aux_state, last, &span)) {
		last->size += size;
		last->to_ns = span.to_ns;
		last->flags = flags;
	} else if (size) {
		queue_push(&aux_state->spans, &span);
	} else if (last) {
		last->flags |= flags & BREAKS_STREAM;
	}
	if (!aux_state->pinned)
		forget_overwritten(aux_state);
}

void aux_state_pin(struct aux_state *aux_state)
{
	aux_state->pinned = true;
}

void aux_state_unpin(struct aux_state *aux_state)
{
	aux_state->pinned = false;
	forget_overwritten(aux_state);
}

uint64_t aux_state_oldest(const struct aux_state *aux_state)
{
	const struct aux_span *span = queue_oldest(&aux_state->spans);

	return span ? span->stream_offset : aux_state->written;
}

uint64_t aux_state_oldest_at(const struct aux_state *aux_state, uint64_t aux_offset)
{
	for (size_t i = 0; i < aux_state->spans.count; i++) {
		const struct aux_span *span = queue_at(&aux_state->spans, i);
		uint64_t gone = sub_sat(aux_offset - span->aux_offset, aux_state->reach);

		if (gone < span->size)
			return span->stream_offset + gone;
	}
	return aux_state->written;
}

uint64_t aux_state_aux_offset(const struct aux_state *aux_state, uint64_t stream_offset)
{
	for (size_t i = 0; i < aux_state->spans.count; i++) {
		const struct aux_span *span = queue_at(&aux_state->spans, i);

		if (stream_offset < span->stream_offset + span->size)
			return span->aux_offset + sub_sat(stream_offset, span->stream_offset);
	}
	return aux_state->areas[0].head;
}

void aux_state_read(const struct aux_state *aux_state, size_t area, uint64_t aux_offset, void *out,
		    size_t size)
{
	const uint8_t *bytes = aux_state->areas[area].bytes;
	uint64_t offset = aux_offset % aux_state->wrap;
	uint64_t first = min_u64(size, aux_state->wrap - offset);

	memcpy(out, bytes + offset, first);
	memcpy((uint8_t *)out + first, bytes, size - first);
}

struct tally aux_state_lost(const struct aux_state *aux_state, uint64_t dropped)
{
	return tally_of(sub_sat(dropped, aux_state->overcount) + aux_state->unseen,
			aux_state->doubt ? CERTAINTY_AT_LEAST : CERTAINTY_EXACT);
}

struct tally aux_state_laps(const struct aux_state *aux_state, uint64_t unpublished)
{
	uint64_t travelled = unpublished;

	for (size_t i = 0; i < aux_state->area_count; i++)
		travelled += aux_state->areas[i].head;
	return tally_of(travelled / aux_state->reach,
			aux_state->laps_doubt ? CERTAINTY_AT_LEAST : CERTAINTY_EXACT);
}
