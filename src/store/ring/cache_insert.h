/* The binaries that a snapshot brings to a ring. */
#ifndef STORE_RING_CACHE_INSERT_H
#define STORE_RING_CACHE_INSERT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/snapshot.h"
#include "store/file/summary_section.h"
#include "store/ring/buildid_cache.h"

struct cache_insert {
	const struct snapshot *snapshot;
	struct buildid_cache *buildid_cache;
	char **keys; /* as in struct layout */
	struct dso_ref *dso_refs;
	size_t dso_ref_count;
	/* The rest is private. */
	uint64_t share;                /* of the quota, for all binaries */
	struct snapshot_object kernel; /* as read from /proc */
	size_t misses;
	char first_miss[400];
};

/* Names the snapshot's objects, and enters those that it can supply on BUILDID_CACHE as offered. */
void cache_insert_prepare(struct cache_insert *insert, const struct snapshot *snapshot,
			  struct buildid_cache *buildid_cache, uint64_t share);

/* Stores the binaries that were chosen. WARNING, or "", tells once of each that is not kept. */
void cache_insert_commit(struct cache_insert *insert, char *warning, size_t size);

void cache_insert_free(struct cache_insert *insert);

#endif
