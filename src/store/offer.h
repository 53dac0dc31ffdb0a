/* The binaries that a snapshot brings to a ring. */
#ifndef STORE_OFFER_H
#define STORE_OFFER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/snapshot.h"
#include "store/label.h"
#include "store/shelf.h"

struct offer {
	const struct snapshot *snapshot;
	struct shelf *shelf;
	char **keys; /* as in struct layout */
	struct need *needs;
	size_t need_count;
	/* The rest is private. */
	uint64_t share;                /* of the quota, for all binaries */
	struct snapshot_object kernel; /* as read from /proc */
	size_t misses;
	char first_miss[400];
};

/* Names the snapshot's objects, and enters those that it can supply on SHELF as offered. */
void offer_make(struct offer *offer, const struct snapshot *snapshot, struct shelf *shelf,
		uint64_t share);

/* Stores the binaries that were chosen. WARNING, or "", tells once of each that is not kept. */
void offer_deliver(struct offer *offer, char *warning, size_t size);

void offer_free(struct offer *offer);

#endif
