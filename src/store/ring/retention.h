/* What a ring keeps within its limits, and what makes way. */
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
	uint64_t counted;         /* snapshots, but for those that only a look-back keeps */
	uint64_t pinned;          /* snapshots */
	uint64_t overhead;        /* the folder itself and its lock file */
	uint64_t pinned_bytes;    /* of the snapshots that pins keep */
	uint64_t pinned_binaries; /* of their binaries */
};

/* The most that binaries may take of QUOTA. */
uint64_t retention_share(uint64_t quota);

/* Adds up the ring, and notes on each binary how much its snapshots need it. */
struct quota_usage retention_weigh(const struct listing *listing,
				   struct buildid_cache *buildid_cache);

/* Counts in the needs of one more snapshot. */
void retention_add_needs(struct buildid_cache *buildid_cache, uint64_t id,
			 const struct dso_ref *dso_refs, size_t count, bool pinned);

/*
 * Marks the binaries to keep as chosen: those of pinned snapshots, then the most used, within
 * their share of QUOTA and leaving room for a new snapshot of NEW_BYTES.
 */
void retention_choose(struct buildid_cache *buildid_cache, const struct quota_usage *usage,
		      uint64_t quota, uint64_t new_bytes);

/*
 * After retention_choose: whether a new snapshot of NEW_BYTES fits without evicting one whose call
 * took longer than CALL_NS. The shelf must be weighed again afterwards.
 */
bool retention_admits(const struct listing *listing, struct buildid_cache *buildid_cache,
		      struct quota_usage usage, const struct ring_limits *limits,
		      uint64_t new_bytes, uint64_t call_ns);

/*
 * Evicts snapshots in their turn, but never the newest, until the ring is within LIMITS. Counts
 * them in *EVICTED. Fails, having done what it could, if one cannot be removed.
 */
bool retention_enforce(const struct listing *listing, struct buildid_cache *buildid_cache,
		       const struct ring_limits *limits, uint64_t *evicted, struct error *err);

/* Drops the binaries that no snapshot needs. */
void retention_sweep(const struct listing *listing, struct buildid_cache *buildid_cache);

/* Removes a snapshot's file and its note. */
bool retention_remove(const struct folder *folder, uint64_t id, struct error *err);

#endif
