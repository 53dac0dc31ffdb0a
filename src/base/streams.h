/* Groups a snapshot's chunks into the streams that they belong to. */
#ifndef BASE_STREAMS_H
#define BASE_STREAMS_H

#include <stdbool.h>

#include "base/snapshot.h"

/*
 * Returns the chunks sorted by kind, idx, generation and stream offset. If two start at the same
 * offset, the longer comes first. The caller frees the list.
 */
const struct chunk **chunks_by_stream(const struct snapshot *snapshot);

bool chunks_share_stream(const struct chunk *a, const struct chunk *b);

/* Returns whether a decoder can continue from the last byte of BEFORE into NEXT. */
bool chunk_continues(const struct chunk *before, const struct chunk *next);

static inline uint64_t chunk_end(const struct chunk *chunk)
{
	return chunk->stream_offset + chunk->bytes.size;
}

#endif
