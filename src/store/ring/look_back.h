/* Which earlier snapshots hold trace that was still in the buffers when a later one was taken. */
#ifndef STORE_RING_LOOK_BACK_H
#define STORE_RING_LOOK_BACK_H

#include <stddef.h>
#include <stdint.h>

#include "store/ring/listing.h"

/*
 * Their IDs, newest first, for the snapshot ID; the caller frees them. So that one idle CPU cannot
 * tie up a whole ring, the list ends once its snapshots have as much trace as all buffers can hold.
 */
uint64_t *look_back(const struct listing *listing, uint64_t id, size_t *count);

#endif
