/* Takes a ledger's unsaved bytes out of its areas, in steps: only the copy reads the areas. */
#ifndef CAPTURE_BUFFER_COPY_RANGE_H
#define CAPTURE_BUFFER_COPY_RANGE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/snapshot.h"
#include "capture/buffer/aux_state.h"

struct copy_request {
	uint64_t max; /* bytes; the newest are kept */
	bool whole;   /* what is saved already too */
};

/* All but SPAN are positions. */
struct copy_range {
	uint64_t stream_offset; /* of the first byte that is copied */
	uint64_t start;         /* of the first that is kept */
	uint64_t wanted;        /* before this they are only a decoder's lead-in */
	uint64_t end;
	uint64_t copied;
	uint64_t proved; /* the copy is sound from START up to here */
	size_t span;     /* the one that the copy has come to */
};

/* The ledger is settled. It stays as it is until the delivery, or is pinned. */
struct copy_range copy_range_choose(const struct aux_state *aux_state,
				    const struct copy_request *request);

/* Copies at most MAX more bytes to their place in BLOCK, oldest first. Returns how many. */
uint64_t copy_range_copy(const struct aux_state *aux_state, struct copy_range *copy_range,
			 uint8_t *block, uint64_t max);

/*
 * The writer has left alone all from INTACT on. Gives up what lies before that, unless an earlier
 * call has proved it. False if that leaves nothing of a cutting that had trace.
 */
bool copy_range_trim(const struct aux_state *aux_state, struct copy_range *copy_range,
		     uint64_t intact);

/*
 * Adds the cutting, whose copy is BYTES, to SNAPSHOT as chunks like MODEL, adds its figures to
 * MODEL's buffer there, and marks it saved. Unpins the ledger. Repeats are the caller's to count.
 */
void copy_range_add_chunks(struct aux_state *aux_state, const struct copy_range *copy_range,
			   const struct extent *bytes, const struct chunk *model,
			   struct snapshot *snapshot);

#endif
