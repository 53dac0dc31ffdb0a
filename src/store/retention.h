/* What a ring keeps within its limits, and what makes way. */
#ifndef STORE_RETENTION_H
#define STORE_RETENTION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "store/listing.h"
#include "store/ring.h"
#include "store/shelf.h"

/* Bytes are as the quota counts them. */
struct account {
	uint64_t bytes;
	uint64_t counted;      /* snapshots, but for those that only a look-back keeps */
	uint64_t pinned;       /* snapshots */
	uint64_t overhead;     /* the folder itself and its lock file */
	uint64_t pinned_bytes; /* of the snapshots that pins keep */
	uint64_t pinned_shelf; /* of their binaries */
};

/* The most that binaries may take of QUOTA. */
uint64_t retention_share(uint64_t quota);

/* Adds up the ring, and notes on each binary how much its snapshots need it. */
struct account retention_weigh(const struct listing *listing, struct shelf *shelf);

/* Counts in the needs of one more snapshot. */
void retention_add_needs(struct shelf *shelf, uint64_t id, const struct need *needs, size_t count,
			 bool pinned);

/*
 * Marks the binaries to keep as chosen: those of pinned snapshots, then the most used, within
 * their share of QUOTA and leaving room for a new snapshot of NEW_BYTES.
 */
void retention_choose(struct shelf *shelf, const struct account *account, uint64_t quota,
		      uint64_t new_bytes);

/*
 * After retention_choose: whether a new snapshot of NEW_BYTES fits without evicting one whose call
 * took longer than CALL_NS. The shelf must be weighed again afterwards.
 */
bool retention_admits(const struct listing *listing, struct shelf *shelf, struct account account,
		      const struct ring_limits *limits, uint64_t new_bytes, uint64_t call_ns);

/*
 * Evicts snapshots in their turn, but never the newest, until the ring is within LIMITS. Counts
 * them in *EVICTED. Fails, having done what it could, if one cannot be removed.
 */
bool retention_enforce(const struct listing *listing, struct shelf *shelf,
		       const struct ring_limits *limits, uint64_t *evicted, struct error *err);

/* Drops the binaries that no snapshot needs. */
void retention_sweep(const struct listing *listing, struct shelf *shelf);

/* Removes a snapshot's file and its note. */
bool retention_remove(const struct folder *folder, uint64_t id, struct error *err);

#endif
