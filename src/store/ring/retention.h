/* Decides which snapshots and binaries a ring keeps within its limits, and evicts the others. */
#ifndef STORE_RING_RETENTION_H
#define STORE_RING_RETENTION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "store/ring/buildid_cache.h"
#include "store/ring/listing.h"
#include "store/ring/ring.h"

/* Bytes are as the quota counts them. */
struct quota_usage {
	uint64_t bytes;
	uint64_t counted;         /* snapshots, except those kept only for a look-back */
	uint64_t pinned;          /* snapshots */
	uint64_t overhead;        /* the folder itself and its lock file */
	uint64_t pinned_bytes;    /* of the snapshots that pins keep */
	uint64_t pinned_binaries; /* of their binaries */
};

/* Returns the part of QUOTA that binaries may use. */
uint64_t retention_share(uint64_t quota);

/* Returns the ring's usage, and recomputes the use counts of each binary. */
struct quota_usage retention_measure(const struct listing *listing, struct buildid_cache *cache);

/* Adds the DSO references of one more snapshot to the use counts. */
void retention_add_refs(struct buildid_cache *cache, uint64_t id, const struct dso_ref *dso_refs,
			size_t count, bool pinned);

/*
 * Marks the binaries to keep as chosen: those of pinned snapshots, then the most used, within
 * their share of QUOTA and leaving room for a new snapshot of NEW_BYTES.
 */
void retention_choose(struct buildid_cache *cache, const struct quota_usage *usage, uint64_t quota,
		      uint64_t new_bytes);

/*
 * Call this after retention_choose. Returns whether a new snapshot of NEW_BYTES fits without
 * evicting one whose call took longer than CALL_NS. It changes the use counts, so call
 * retention_measure again afterwards.
 */
bool retention_admits(const struct listing *listing, struct buildid_cache *cache,
		      struct quota_usage usage, const struct ring_limits *limits,
		      uint64_t new_bytes, uint64_t call_ns);

/*
 * Evicts snapshots, but never the newest, until the ring is within LIMITS, and adds their number to
 * *EVICTED. If one cannot be removed, it continues with the others and then fails.
 */
bool retention_enforce(const struct listing *listing, struct buildid_cache *cache,
		       const struct ring_limits *limits, uint64_t *evicted, struct error *err);

/* Drops the binaries that no snapshot needs. */
void retention_sweep(const struct listing *listing, struct buildid_cache *cache);

/* Removes a snapshot's file and its note. */
bool retention_remove(const struct folder *folder, uint64_t id, struct error *err);

#endif
