/* The changes that a user can make to a ring, also beside a running writer. */
#ifndef STORE_RING_CHANGES_H
#define STORE_RING_CHANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "store/ring/listing.h"

/*
 * These are on disk when they return, and refresh the listing. They change nothing if a snapshot is
 * gone, or the ring is not the user's to change. An empty NOTE removes the note. A pinned snapshot
 * must be unpinned before it can be removed; unpinning works even if it is missing.
 */
bool listing_pin(struct listing *listing, const uint64_t *ids, size_t count, bool pinned,
		 struct error *err);
bool listing_note(struct listing *listing, uint64_t id, const char *note, struct error *err);
bool listing_remove(struct listing *listing, const uint64_t *ids, size_t count, struct error *err);

#endif
