/* Sorts a snapshot's chunks into streams. */
#include "base/streams.h"

#include <stdlib.h>

#include "base/memory.h"

static int compare_streams(const struct chunk *a, const struct chunk *b)
{
	if (a->kind != b->kind)
		return compare_u64(a->kind, b->kind);
	if (a->idx != b->idx)
		return compare_u64(a->idx, b->idx);
	return compare_u64(a->generation, b->generation);
}

static int compare_chunks(const void *left, const void *right)
{
	const struct chunk *a = *(const struct chunk *const *)left;
	const struct chunk *b = *(const struct chunk *const *)right;

	if (!chunks_share_stream(a, b))
		return compare_streams(a, b);
	if (a->stream_offset != b->stream_offset)
		return compare_u64(a->stream_offset, b->stream_offset);
	if (a->bytes.size != b->bytes.size)
		return compare_u64(b->bytes.size, a->bytes.size);
	return (a > b) - (a < b);
}

const struct chunk **chunks_by_stream(const struct snapshot *snapshot)
{
	const struct chunk **order = must_alloc(snapshot->chunk_count, sizeof(void *));

	for (size_t i = 0; i < snapshot->chunk_count; i++)
		order[i] = &snapshot->chunks[i];
	qsort(order, snapshot->chunk_count, sizeof(void *), compare_chunks);
	return order;
}

bool chunks_share_stream(const struct chunk *a, const struct chunk *b)
{
	return compare_streams(a, b) == 0;
}

bool chunk_continues(const struct chunk *before, const struct chunk *next)
{
	return chunks_share_stream(before, next) && !next->restart &&
	       next->stream_offset == chunk_end(before);
}
