/* Interprets aux_head and AUX records for each head kind. head.h has worked examples. */
#include "capture/buffer/head.h"

#include "capture/buffer/wrap_canary.h"

static enum head_kind kind(const struct aux_state *aux)
{
	/*
	 * Without overwrite mode, perf_aux_output_end() keeps the head as a byte count for every
	 * driver.
	 */
	return aux->overwritten ? aux->source->head : HEAD_COUNTER;
}

void head_start(struct aux_state *aux)
{
	if (kind(aux) != HEAD_COUNTER)
		wrap_canary_set(&aux->canary, aux, 0);
}

uint64_t head_unwrap(const struct aux_state *aux, uint64_t from, uint64_t offset)
{
	return from + (offset % aux->wrap + aux->wrap - from % aux->wrap) % aux->wrap;
}

static void mark_inexact(struct aux_state *aux)
{
	aux->loss_inexact = true;
	aux->laps_inexact = true;
}

/*
 * If a sink wrapped before it was flushed, its trace starts with a barrier, but the driver does not
 * count the loss (tmc_update_etr_buffer(), tmc_update_etf_buffer()).
 */
static void check_sink(struct aux_state *aux, size_t area, uint64_t aux_offset, uint64_t size)
{
	uint8_t record[32];
	unsigned record_size = aux->source->record_size;

	if (!aux->copied || size < record_size)
		return;
	aux_state_read(aux, area, aux_offset, record, record_size);
	if (size > aux->wrap) {
		mark_inexact(aux);
	} else if (aux->source->marks_overflow(record)) {
		mark_inexact(aux);
		aux->overflowed = true;
		if (aux->overwritten || size < aux->wrap / 2)
			aux->capacity = max_u64(size, 4 * KIB);
		aux->sink_lost += record_size;
	}
}

/* Adds the bytes from the head up to AUX_OFFSET as trace whose AUX records were lost. */
static void add_unreported(struct aux_state *aux, size_t index, uint64_t aux_offset,
			   uint64_t time_ns)
{
	struct aux_area *area = &aux->areas[index];
	const struct aux_span *last = queue_newest(&aux->spans);

	if (kind(aux) == HEAD_WRAPPING || aux->copied)
		mark_inexact(aux);
	/* A lost record may have had the TRUNCATED flag. */
	aux->loss_inexact |= !aux->overwritten;
	aux->overcount += 2 * (uint64_t)aux->source->max_padding;
	aux_state_add(aux, index, area->head, aux_offset - area->head,
		      last ? last->flags & AUX_FLAG_RAW : 0, time_ns);
}

void head_handle_record(struct aux_state *aux, size_t index, const struct aux_record *record,
			uint64_t time_ns)
{
	struct aux_area *area = &aux->areas[index];
	uint32_t flags = (uint32_t)record->flags & ~(uint32_t)PERF_AUX_FLAG_OVERWRITE;
	uint64_t start, end;

	if (kind(aux) == HEAD_OFFSET) {
		/*
		 * pt_event_stop() and bts_event_stop() always report the size of the whole buffer,
		 * but the offset is one that the hardware has reached.
		 */
		area->reached = head_unwrap(aux, area->reached, record->offset);
		aux->loss_inexact |= (flags & PERF_AUX_FLAG_TRUNCATED) != 0;
		return;
	}
	/*
	 * perf_aux_output_end() reports the end offset in overwrite mode, and otherwise the start.
	 */
	start = aux->overwritten ? record->offset - record->size : record->offset;
	if (kind(aux) == HEAD_WRAPPING)
		start = head_unwrap(aux, area->head,
				    record->offset + aux->wrap - record->size % aux->wrap);
	end = max_u64(start + record->size, area->head);
	if (area->records_lost && (start > area->head || kind(aux) == HEAD_WRAPPING))
		add_unreported(aux, index, start, time_ns);
	area->records_lost = false;
	start = max_u64(start, area->head);
	check_sink(aux, index, start, end - start);
	aux_state_add(aux, index, start, end - start, flags, time_ns);
}

void head_records_lost(struct aux_state *aux, size_t area)
{
	aux->areas[area].records_lost = true;
}

void head_move_to(struct aux_state *aux, uint64_t aux_offset, uint64_t time_ns)
{
	struct aux_area *area = &aux->areas[0];

	if (aux_offset - area->head >= aux->wrap) {
		mark_inexact(aux);
		aux->next_restarts = true;
	}
	aux_state_add(aux, 0, area->head, aux_offset - area->head, 0, time_ns);
	area->reached = aux_offset;
}

static void update_offset(struct aux_state *aux, uint64_t head, uint64_t reached, uint64_t time_ns)
{
	struct aux_area *area = &aux->areas[0];
	uint64_t aux_offset = head_unwrap(aux, area->head, head);
	enum wrap_canary_state verdict =
		wrap_canary_check(&aux->canary, aux, aux_offset - area->head);

	if (verdict == CANARY_CHANGED)
		aux_offset += aux->wrap;
	aux_offset = head_unwrap(aux, max_u64(aux_offset, max_u64(reached, area->reached)), head);
	if (verdict != CANARY_INTACT) {
		mark_inexact(aux);
		/* The small remainder of the canary may match by chance and hide a gap. */
		aux->next_restarts |= aux_offset - area->head + aux->canary.size > aux->wrap;
	}
	head_move_to(aux, aux_offset, time_ns);
	wrap_canary_set(&aux->canary, aux, aux_offset);
}

/*
 * Returns whether the bytes from the head to AUX_OFFSET are padding. The SPE driver zero-fills the
 * end of each half and sends no record for it (arm_spe_pmu_next_snapshot_off()).
 */
static bool is_padding(const struct aux_state *aux, uint64_t aux_offset)
{
	uint64_t size = aux_offset - aux->areas[0].head;
	uint8_t byte = 0;

	if (size > aux->source->max_padding || aux_offset % (aux->wrap / 2))
		return false;
	for (uint64_t i = 1; i <= size && !byte; i++)
		aux_state_read(aux, 0, aux_offset - i, &byte, 1);
	return !byte;
}

static void update_wrapping(struct aux_state *aux, uint64_t head, uint64_t time_ns)
{
	struct aux_area *area = &aux->areas[0];
	uint64_t aux_offset = head_unwrap(aux, area->head, head);
	uint64_t advance = aux_offset - aux->canary.aux_offset;

	if (area->records_lost || (aux_offset > area->head && !is_padding(aux, aux_offset)))
		add_unreported(aux, 0, aux_offset, time_ns);
	else
		aux_state_add(aux, 0, aux_offset, 0, 0, time_ns);
	area->records_lost = false;
	/* Whole laps may have passed while records were lost. */
	if (aux->loss_inexact && advance < aux->wrap &&
	    wrap_canary_check(&aux->canary, aux, advance) == CANARY_CHANGED) {
		add_unreported(aux, 0, aux_offset + aux->wrap, time_ns);
		((struct aux_span *)queue_newest(&aux->spans))->start_overwritten = true;
	}
	wrap_canary_set(&aux->canary, aux, area->head);
}

void head_update(struct aux_state *aux, size_t index, uint64_t head, uint64_t reached,
		 uint64_t time_ns)
{
	struct aux_area *area = &aux->areas[index];

	if (kind(aux) == HEAD_OFFSET)
		update_offset(aux, head, reached, time_ns);
	else if (kind(aux) == HEAD_WRAPPING)
		update_wrapping(aux, head, time_ns);
	else if (head > area->head && (aux->overwritten || area->records_lost))
		add_unreported(aux, index, head, time_ns);
	if (kind(aux) == HEAD_COUNTER)
		area->records_lost = false;
}
