#include "capture/buffer/head.h"

#include "capture/buffer/wrap_canary.h"

static enum head_kind kind(const struct aux_state *aux_state)
{
	/* Where nothing is overwritten, the kernel's core keeps the head, and it counts. */
	return aux_state->overwritten ? aux_state->source->head : HEAD_COUNTER;
}

void head_start(struct aux_state *aux_state)
{
	if (kind(aux_state) != HEAD_COUNTER)
		wrap_canary_set(&aux_state->canary, aux_state, 0);
}

uint64_t head_unwrap(const struct aux_state *aux_state, uint64_t min, uint64_t offset)
{
	return min + (offset % aux_state->wrap + aux_state->wrap - min % aux_state->wrap) %
			     aux_state->wrap;
}

static void doubt_all(struct aux_state *aux_state)
{
	aux_state->doubt = true;
	aux_state->laps_doubt = true;
}

/* A sink that wrapped before it was emptied lost an amount that nobody counted. */
static void check_sink(struct aux_state *aux_state, size_t area, uint64_t aux_offset, uint64_t size)
{
	uint8_t record[32];
	unsigned record_size = aux_state->source->record_size;

	if (!aux_state->copied || size < record_size)
		return;
	aux_state_read(aux_state, area, aux_offset, record, record_size);
	if (size > aux_state->wrap) {
		doubt_all(aux_state);
	} else if (aux_state->source->marks_overflow(record)) {
		doubt_all(aux_state);
		aux_state->overflowed = true;
		if (aux_state->overwritten || size < aux_state->wrap / 2)
			aux_state->capacity = max_u64(size, 4 * KIB);
		aux_state->unseen += record_size;
	}
}

/* Takes the bytes from the head up to AUX_OFFSET as trace whose records never came. */
static void add_unannounced(struct aux_state *aux_state, size_t index, uint64_t aux_offset,
			    uint64_t time_ns)
{
	struct aux_area *area = &aux_state->areas[index];
	const struct aux_span *last = queue_newest(&aux_state->spans);

	if (kind(aux_state) == HEAD_WRAPPING || aux_state->copied)
		doubt_all(aux_state);
	/* A record that was lost may have said TRUNCATED. */
	aux_state->doubt |= !aux_state->overwritten;
	aux_state->overcount += 2 * (uint64_t)aux_state->source->max_padding;
	aux_state_add(aux_state, index, area->head, aux_offset - area->head,
		      last ? last->flags & AUX_FLAG_RAW : 0, time_ns);
}

void head_follow_record(struct aux_state *aux_state, size_t index, const struct aux_record *record,
			uint64_t time_ns)
{
	struct aux_area *area = &aux_state->areas[index];
	uint32_t flags = (uint32_t)record->flags & ~(uint32_t)PERF_AUX_FLAG_OVERWRITE;
	uint64_t start, end;

	if (kind(aux_state) == HEAD_OFFSET) {
		/* The size means nothing, but each offset is one that the writer has passed. */
		area->min = head_unwrap(aux_state, area->min, record->offset);
		aux_state->doubt |= (flags & PERF_AUX_FLAG_TRUNCATED) != 0;
		return;
	}
	start = aux_state->overwritten ? record->offset - record->size : record->offset;
	if (kind(aux_state) == HEAD_WRAPPING)
		start = head_unwrap(aux_state, area->head,
				    record->offset + aux_state->wrap -
					    record->size % aux_state->wrap);
	end = max_u64(start + record->size, area->head);
	if (area->blind && (start > area->head || kind(aux_state) == HEAD_WRAPPING))
		add_unannounced(aux_state, index, start, time_ns);
	area->blind = false;
	start = max_u64(start, area->head);
	check_sink(aux_state, index, start, end - start);
	aux_state_add(aux_state, index, start, end - start, flags, time_ns);
}

void head_lose_records(struct aux_state *aux_state, size_t area)
{
	aux_state->areas[area].blind = true;
}

void head_move_to(struct aux_state *aux_state, uint64_t aux_offset, uint64_t time_ns)
{
	struct aux_area *area = &aux_state->areas[0];

	if (aux_offset - area->head >= aux_state->wrap) {
		doubt_all(aux_state);
		aux_state->next_restarts = true;
	}
	aux_state_add(aux_state, 0, area->head, aux_offset - area->head, 0, time_ns);
	area->min = aux_offset;
}

static void settle_offset(struct aux_state *aux_state, uint64_t head, uint64_t min,
			  uint64_t time_ns)
{
	struct aux_area *area = &aux_state->areas[0];
	uint64_t aux_offset = head_unwrap(aux_state, area->head, head);
	enum wrap_canary_state verdict =
		wrap_canary_check(&aux_state->canary, aux_state, aux_offset - area->head);

	if (verdict == CANARY_CHANGED)
		aux_offset += aux_state->wrap;
	aux_offset = head_unwrap(aux_state, max_u64(aux_offset, max_u64(min, area->min)), head);
	if (verdict != CANARY_INTACT) {
		doubt_all(aux_state);
		/* What little was left of the guard may be the same by chance, and hide a hole. */
		aux_state->next_restarts |=
			aux_offset - area->head + aux_state->canary.size > aux_state->wrap;
	}
	head_move_to(aux_state, aux_offset, time_ns);
	wrap_canary_set(&aux_state->canary, aux_state, aux_offset);
}

/* Whether the driver would skip from the head to AUX_OFFSET without a record. */
static bool is_padding(const struct aux_state *aux_state, uint64_t aux_offset)
{
	uint64_t size = aux_offset - aux_state->areas[0].head;
	uint8_t byte = 0;

	if (size > aux_state->source->max_padding || aux_offset % (aux_state->wrap / 2))
		return false;
	for (uint64_t i = 1; i <= size && !byte; i++)
		aux_state_read(aux_state, 0, aux_offset - i, &byte, 1);
	return !byte;
}

static void settle_wrapping(struct aux_state *aux_state, uint64_t head, uint64_t time_ns)
{
	struct aux_area *area = &aux_state->areas[0];
	uint64_t aux_offset = head_unwrap(aux_state, area->head, head);
	uint64_t advance = aux_offset - aux_state->canary.aux_offset;

	if (area->blind || (aux_offset > area->head && !is_padding(aux_state, aux_offset)))
		add_unannounced(aux_state, 0, aux_offset, time_ns);
	else
		aux_state_add(aux_state, 0, aux_offset, 0, 0, time_ns);
	area->blind = false;
	/* Whole laps may have passed while records were lost. */
	if (aux_state->doubt && advance < aux_state->wrap &&
	    wrap_canary_check(&aux_state->canary, aux_state, advance) == CANARY_CHANGED) {
		add_unannounced(aux_state, 0, aux_offset + aux_state->wrap, time_ns);
		((struct aux_span *)queue_newest(&aux_state->spans))->start_overwritten = true;
	}
	wrap_canary_set(&aux_state->canary, aux_state, area->head);
}

void head_settle(struct aux_state *aux_state, size_t index, uint64_t head, uint64_t min,
		 uint64_t time_ns)
{
	struct aux_area *area = &aux_state->areas[index];

	if (kind(aux_state) == HEAD_OFFSET)
		settle_offset(aux_state, head, min, time_ns);
	else if (kind(aux_state) == HEAD_WRAPPING)
		settle_wrapping(aux_state, head, time_ns);
	else if (head > area->head && (aux_state->overwritten || area->blind))
		add_unannounced(aux_state, index, head, time_ns);
	if (kind(aux_state) == HEAD_COUNTER)
		area->blind = false;
}
