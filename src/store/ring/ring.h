/* Writing to a ring. One thread makes all of these calls, and one process holds a ring. */
#ifndef STORE_RING_RING_H
#define STORE_RING_RING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/snapshot.h"

enum {
	RING_DEFAULT_LEVEL = 3,
	RING_MAX_LEVEL = 19,
};

struct ring_limits {
	uint64_t bytes; /* on disk: snapshots, binaries and all */
	uint64_t count; /* 0: none */
	int level;      /* zstd's */
	/* Evict first what has no call_ns, oldest first, and then the shortest calls. */
	bool keep_worst;
	/* Compress on all cores, and not only on as many as fit in 16 MiB. */
	bool hurry;
};

struct ring_saved {
	uint64_t id;   /* 0 if it was not worth keeping */
	char file[32]; /* its name in the ring */
	uint64_t file_bytes;
	uint64_t evicted;
	char warning[512]; /* empty if all went well; one warning is not given twice in a row */
};

struct ring_usage {
	uint64_t files;
	uint64_t bytes; /* as the quota counts them */
};

struct ring;

/*
 * Creates the folder if need be, locks it, and clears what a crash left. Fails if another user
 * controls the folder, or another process writes to it; the error then says which.
 */
struct ring *ring_open(const char *path, const struct ring_limits *limits, struct error *err);

/*
 * Returns once the snapshot is on disk, with the contents of those objects whose USES is not 0,
 * and the oldest snapshots have made way for it. A failure destroys nothing. ERR->errnum is then
 * non-zero if a later try may succeed (a full disk, an I/O error, pins that leave no room), and 0
 * if none can (the snapshot is larger than the quota, or the folder is gone).
 *
 * With KEEP_WORST, a snapshot that could stay only at the cost of a longer call's is not saved, and
 * nothing is evicted. That is no failure: SAVED is all zeros.
 */
bool ring_save(struct ring *ring, const struct snapshot *snapshot, struct ring_saved *saved,
	       struct error *err);

/* Cheap. It notices what other processes have pinned and removed. */
struct ring_usage ring_usage(struct ring *ring);

int ring_folder_fd(const struct ring *ring);

/* Hands the entry NAME to the ring's owner, who under sudo is not us. Sets errno on failure. */
bool ring_give(const struct ring *ring, const char *name);

/* A ring that ring_open created and that got no snapshot is removed. RING may be NULL. */
void ring_close(struct ring *ring);

#endif
