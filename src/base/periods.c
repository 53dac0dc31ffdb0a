/* Joins intervals of time, and finds the interval that a snapshot covers in each buffer. */
#include "base/periods.h"

#include <stdlib.h>

#include "base/memory.h"

static int by_start(const void *a, const void *b)
{
	return compare_u64(((const struct period *)a)->from_ns,
			   ((const struct period *)b)->from_ns);
}

size_t periods_join(struct period *periods, size_t count)
{
	size_t last = 0;

	if (!count)
		return 0;
	qsort(periods, count, sizeof(*periods), by_start);
	for (size_t i = 1; i < count; i++) {
		if (periods[i].from_ns <= periods[last].to_ns)
			periods[last].to_ns = max_u64(periods[last].to_ns, periods[i].to_ns);
		else
			periods[++last] = periods[i];
	}
	return last + 1;
}

/* FIRST_OFFSET is the stream offset of the buffer's oldest saved byte. */
static bool lacks_oldest(const struct summary *summary, const struct buffer_summary *buffer,
			 uint64_t first_offset)
{
	/*
	 * Full mode overwrites nothing. What it drops is in the middle, and is reported as a gap.
	 */
	if (summary->mode == MODE_FULL)
		return false;
	if (buffer->lost.value || (buffer->wrapped && buffer->lost.certainty != CERTAINTY_EXACT))
		return true;
	/* The loss counts only unsaved bytes, but such a snapshot was to repeat the saved ones. */
	return summary->whole && buffer->bytes && (first_offset || buffer->wrapped);
}

void saved_periods_add(struct saved_period **periods, size_t *count,
		       const struct snapshot *snapshot)
{
	const struct summary *summary = &snapshot->summary;
	uint64_t *first_offsets = must_alloc(summary->buffer_count, sizeof(*first_offsets));
	uint64_t oldest_ns = UNKNOWN;

	for (size_t i = 0; i < summary->buffer_count; i++) {
		first_offsets[i] = UNKNOWN;
		if (summary->buffers[i].bytes && summary->buffers[i].from_ns)
			oldest_ns = min_u64(oldest_ns, summary->buffers[i].from_ns);
	}
	for (size_t i = 0; i < snapshot->chunk_count; i++) {
		const struct chunk *chunk = &snapshot->chunks[i];

		if (chunk->kind != CHUNK_SIDEBAND && chunk->buffer < summary->buffer_count)
			first_offsets[chunk->buffer] =
				min_u64(first_offsets[chunk->buffer], chunk->stream_offset);
	}
	for (size_t i = 0; i < summary->buffer_count; i++) {
		const struct buffer_summary *buffer = &summary->buffers[i];
		struct period period = { buffer->since_ns, buffer->until_ns };
		uint64_t held_ns;

		if (!buffer->since_ns)
			period = (struct period){ oldest_ns, buffer->to_ns == UNKNOWN
								     ? summary->time_ns
								     : buffer->to_ns };
		if (period.to_ns == UNKNOWN || period.from_ns > period.to_ns)
			continue;
		held_ns = lacks_oldest(summary, buffer, first_offsets[i]) ? buffer->from_ns : 0;
		*ARRAY_ADD(*periods, *count) = (struct saved_period){
			.id = summary->id,
			.index = buffer->index,
			.generation = buffer->generation,
			.cpu = buffer->cpu,
			.tid = buffer->tid,
			.period = period,
			.held_ns = min_u64(max_u64(held_ns, period.from_ns), period.to_ns),
			.bytes = buffer->bytes,
			.buffer_size = buffer->size,
			.cut = buffer->limited,
			.exact = buffer->since_ns,
		};
	}
	free(first_offsets);
}
