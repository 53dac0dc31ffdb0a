/* Adds the binaries of one snapshot to a ring's build-ID cache. */
#ifndef STORE_RING_CACHE_INSERT_H
#define STORE_RING_CACHE_INSERT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/snapshot.h"
#include "store/file/summary_section.h"
#include "store/ring/buildid_cache.h"

/* The symbols from an object's debug file, which the cache stores like one more binary. */
struct debug_copy {
	char *key; /* NULL if there are no such symbols */
	struct snapshot_object object;
	uint64_t size; /* known even if they are too large to be read */
};

struct cache_insert {
	const struct snapshot *snapshot;
	struct buildid_cache *cache;
	char **keys; /* as in struct layout */
	struct dso_ref *dso_refs;
	size_t dso_ref_count;
	/* The rest is private. */
	uint64_t share;                  /* the part of the quota that binaries may use */
	struct snapshot_object kernel;   /* as read through struct live_kernel */
	struct debug_copy *debug_copies; /* one for each object */
	size_t failures;
	char first_failure[400];
};

/*
 * Computes the keys of the snapshot's objects, and marks the binaries that it can supply as
 * available in CACHE. SHARE is the part of the quota that binaries may use.
 */
void cache_insert_prepare(struct cache_insert *insert, const struct snapshot *snapshot,
			  struct buildid_cache *cache, uint64_t share);

/*
 * Stores the chosen binaries. Sets WARNING to "", or to a warning about binaries that could not be
 * stored. Each binary is reported only once.
 */
void cache_insert_commit(struct cache_insert *insert, char *warning, size_t size);

void cache_insert_free(struct cache_insert *insert);

#endif
