/* The changes that a user can make to a ring, even while a recorder is writing to it. */
#ifndef STORE_RING_CHANGES_H
#define STORE_RING_CHANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "store/ring/listing.h"

/*
 * These calls sync the change to disk and refresh the listing. They fail and change nothing if a
 * snapshot does not exist, or if another user controls the ring. An empty NOTE removes the note. A
 * pinned snapshot must be unpinned before it can be removed. Unpinning works even if the snapshot
 * is missing.
 */
bool listing_pin(struct listing *listing, const uint64_t *ids, size_t count, bool pinned,
		 struct error *err);
bool listing_note(struct listing *listing, uint64_t id, const char *note, struct error *err);
bool listing_remove(struct listing *listing, const uint64_t *ids, size_t count, struct error *err);

#endif
