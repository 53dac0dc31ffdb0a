/*
 * Copies the unsaved bytes of an AUX state into a snapshot, in steps. Only copy_range_copy reads
 * the AUX areas.
 */
#ifndef CAPTURE_BUFFER_COPY_RANGE_H
#define CAPTURE_BUFFER_COPY_RANGE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/snapshot.h"
#include "capture/buffer/aux_state.h"

struct copy_request {
	uint64_t max;     /* bytes; the newest are kept */
	bool whole;       /* include the bytes that are saved already */
	uint64_t time_ns; /* when it was made, in perf's clock */
	bool peeks;       /* the bytes will not be saved */
};

/* All fields except SPAN are stream offsets. */
struct copy_range {
	uint64_t stream_offset; /* of the first byte that is copied */
	uint64_t start;         /* of the first byte that is kept */
	uint64_t wanted;        /* earlier bytes are only a decoder's lead-in */
	uint64_t end;
	uint64_t copied;
	uint64_t validated; /* the copy is known to be valid from START up to here */
	size_t span;        /* the index of the span that is being copied */
};

/*
 * Chooses what to copy. Call head_update first. Until copy_range_add_chunks, the state must either
 * stay unchanged or be pinned.
 */
struct copy_range copy_range_choose(const struct aux_state *aux,
				    const struct copy_request *request);

/*
 * Copies at most MAX more bytes, oldest first, to BLOCK, which starts at RANGE->stream_offset.
 * Returns the number copied.
 */
uint64_t copy_range_copy(const struct aux_state *aux, struct copy_range *range, uint8_t *block,
			 uint64_t max);

/*
 * Discards the bytes before INTACT, which the hardware may have overwritten, unless an earlier call
 * validated them. Returns false if that discards the whole range.
 */
bool copy_range_trim(const struct aux_state *aux, struct copy_range *range, uint64_t intact);

/*
 * Adds the range, whose copy is BYTES, to SNAPSHOT as chunks based on MODEL, and updates the
 * summary of MODEL's buffer. Marks the range as saved and unpins the state. The caller counts the
 * repeated bytes.
 */
void copy_range_add_chunks(struct aux_state *aux, const struct copy_range *range,
			   const struct extent *bytes, const struct chunk *model,
			   struct snapshot *snapshot);

#endif
