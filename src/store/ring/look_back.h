/* Finds the earlier snapshots whose trace was still in the buffers when a later one was taken. */
#ifndef STORE_RING_LOOK_BACK_H
#define STORE_RING_LOOK_BACK_H

#include <stddef.h>
#include <stdint.h>

#include "store/ring/listing.h"

/*
 * Returns their IDs, newest first, for the snapshot ID. The caller frees the array. The list ends
 * once its snapshots have as much trace as all buffers can hold, so that one idle CPU cannot make a
 * pin protect the whole ring.
 */
uint64_t *look_back(const struct listing *listing, uint64_t id, size_t *count);

#endif
