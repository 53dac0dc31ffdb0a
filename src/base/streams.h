/* A snapshot's chunks, as the streams that they belong to. */
#ifndef BASE_STREAMS_H
#define BASE_STREAMS_H

#include <stdbool.h>

#include "base/snapshot.h"

/*
 * The chunks by kind, lane, generation and position; of two that start together, the longer is
 * first. The caller frees the list.
 */
const struct chunk **chunks_by_stream(const struct snapshot *snapshot);

bool chunks_share_stream(const struct chunk *a, const struct chunk *b);

/* Whether a decoder can run from the last byte of BEFORE into the first of NEXT. */
bool chunk_continues(const struct chunk *before, const struct chunk *next);

static inline uint64_t chunk_end(const struct chunk *chunk)
{
	return chunk->stream_offset + chunk->bytes.size;
}

#endif
