/* Maintains the spans of an AUX state, and converts between stream offsets and AUX offsets. */
#include "capture/buffer/aux_state.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
	FINEST_SPANS = 64, /* small spans are merged until each is 1/64 of the buffer */
	MAX_SPANS = 65536,
};

#define BREAKS_STREAM (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)

void aux_state_start(struct aux_state *aux, uint64_t now_ns)
{
	aux->spans = QUEUE_OF(struct aux_span);
	aux->time_ns = now_ns;
	aux->capacity = aux->retained;
}

void aux_state_add_area(struct aux_state *aux, const uint8_t *bytes, int32_t cpu, int32_t tid)
{
	*ARRAY_ADD(aux->areas, aux->area_count) =
		(struct aux_area){ .bytes = bytes, .cpu = cpu, .tid = tid };
}

void aux_state_free(struct aux_state *aux)
{
	queue_free(&aux->spans);
	free(aux->canary.bytes);
	free(aux->areas);
}

static void forget_overwritten(struct aux_state *aux)
{
	for (struct aux_span *span; (span = queue_oldest(&aux->spans));) {
		uint64_t behind = max_u64(aux->areas[span->area].head - span->aux_offset,
					  aux->written - span->stream_offset);
		uint64_t gone = sub_sat(behind, aux->retained);

		if (gone < span->size) {
			span->stream_offset += gone;
			span->aux_offset += gone;
			span->size -= gone;
			span->start_overwritten |= gone > 0;
			return;
		}
		queue_pop(&aux->spans);
	}
}

static bool can_join(const struct aux_state *aux, const struct aux_span *last,
		     const struct aux_span *next)
{
	if (!last || last->area != next->area ||
	    last->aux_offset + last->size != next->aux_offset || (last->flags & BREAKS_STREAM))
		return false;
	/*
	 * At the limit, merge even across a restart. A decoder can resynchronize without being
	 * told.
	 */
	if (aux->spans.count >= MAX_SPANS)
		return true;
	return !next->restart && last->flags == next->flags &&
	       last->size + next->size <= aux->retained / FINEST_SPANS;
}

void aux_state_add(struct aux_state *aux, size_t area, uint64_t aux_offset, uint64_t size,
		   uint32_t flags, uint64_t time_ns)
{
	struct aux_span *last = queue_newest(&aux->spans);
	struct aux_span span = {
		.stream_offset = aux->written,
		.aux_offset = aux_offset,
		.size = size,
		.from_ns = aux->time_ns,
		.to_ns = max_u64(time_ns, aux->time_ns),
		.area = (uint32_t)area,
		.flags = flags,
		.restart = aux->next_restarts || aux->source->restarts,
	};

	aux->areas[area].head = aux_offset + size;
	aux->written += size;
	aux->time_ns = span.to_ns;
	aux->loss_inexact |= (flags & PERF_AUX_FLAG_TRUNCATED) != 0;
	aux->next_restarts = (flags & BREAKS_STREAM) || (aux->next_restarts && !size);
	if (size && can_join(aux, last, &span)) {
		last->size += size;
		last->to_ns = span.to_ns;
		last->flags = flags;
	} else if (size) {
		queue_push(&aux->spans, &span);
	} else if (last) {
		last->flags |= flags & BREAKS_STREAM;
	}
	if (!aux->pinned)
		forget_overwritten(aux);
}

void aux_state_unpin(struct aux_state *aux)
{
	aux->pinned = false;
	forget_overwritten(aux);
}

uint64_t aux_state_oldest(const struct aux_state *aux)
{
	const struct aux_span *span = queue_oldest(&aux->spans);

	return span ? span->stream_offset : aux->written;
}

uint64_t aux_state_oldest_at(const struct aux_state *aux, uint64_t aux_offset)
{
	for (size_t i = 0; i < aux->spans.count; i++) {
		const struct aux_span *span = queue_at(&aux->spans, i);
		uint64_t gone = sub_sat(aux_offset - span->aux_offset, aux->retained);

		if (gone < span->size)
			return span->stream_offset + gone;
	}
	return aux->written;
}

uint64_t aux_state_aux_offset(const struct aux_state *aux, uint64_t stream_offset)
{
	for (size_t i = 0; i < aux->spans.count; i++) {
		const struct aux_span *span = queue_at(&aux->spans, i);

		if (stream_offset < span->stream_offset + span->size)
			return span->aux_offset + sub_sat(stream_offset, span->stream_offset);
	}
	return aux->areas[0].head;
}

void aux_state_read(const struct aux_state *aux, size_t area, uint64_t aux_offset, void *out,
		    size_t size)
{
	const uint8_t *bytes = aux->areas[area].bytes;
	uint64_t offset = aux_offset % aux->wrap;
	uint64_t first = min_u64(size, aux->wrap - offset);

	memcpy(out, bytes + offset, first);
	memcpy((uint8_t *)out + first, bytes, size - first);
}

struct tally aux_state_lost(const struct aux_state *aux, uint64_t dropped)
{
	return tally_of(sub_sat(dropped, aux->overcount) + aux->sink_lost,
			aux->loss_inexact ? CERTAINTY_AT_LEAST : CERTAINTY_EXACT);
}

struct tally aux_state_laps(const struct aux_state *aux, uint64_t unpublished)
{
	uint64_t travelled = unpublished;

	for (size_t i = 0; i < aux->area_count; i++)
		travelled += aux->areas[i].head;
	return tally_of(travelled / aux->retained,
			aux->laps_inexact ? CERTAINTY_AT_LEAST : CERTAINTY_EXACT);
}
