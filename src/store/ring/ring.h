/*
 * Saves snapshots in a ring. One thread makes all of these calls, and only one process can have a
 * ring open for writing.
 */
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
	uint64_t bytes; /* on disk, including binaries and overhead */
	uint64_t count; /* 0 for no limit */
	int level;      /* the zstd compression level */
	/* Evict snapshots without a call_ns first, oldest first, and then the shortest calls. */
	bool keep_worst;
	/* Compress on all cores, instead of only as many threads as fit in 16 MiB. */
	bool hurry;
};

struct ring_saved {
	uint64_t id;   /* 0 if keep_worst rejected the snapshot */
	char file[32]; /* its name in the ring */
	uint64_t file_bytes;
	uint64_t evicted;
	char warning[512]; /* empty if there is none; never the same twice in a row */
};

struct ring_usage {
	uint64_t files;
	uint64_t bytes; /* as the quota counts them */
};

struct ring;

/*
 * Creates the folder if necessary, locks it, and removes files left by a crash. Fails if another
 * user controls the folder, or if another process is writing to it.
 */
struct ring *ring_open(const char *path, const struct ring_limits *limits, struct error *err);

/*
 * Saves the snapshot, with the contents of each object whose USES is not 0, and then evicts old
 * snapshots. Returns once all of that is on disk. A failure deletes nothing. ERR->errnum is then
 * nonzero if a retry may succeed (a full disk, an I/O error, pins that leave no room), and 0 if it
 * cannot (the snapshot is larger than the quota, or the folder is gone).
 *
 * With KEEP_WORST, a snapshot that would evict one with a longer call is not saved, and nothing is
 * evicted. The call then succeeds, and SAVED is all zeros.
 */
bool ring_save(struct ring *ring, const struct snapshot *snapshot, struct ring_saved *saved,
	       struct error *err);

/* This call is cheap, and includes what other processes have pinned and removed. */
struct ring_usage ring_usage(struct ring *ring);

int ring_folder_fd(const struct ring *ring);

/* Returns whether the ring's folder has been deleted. Any thread may call it. */
bool ring_is_removed(const struct ring *ring);

/*
 * Changes the owner of the entry NAME to the ring's owner, who under sudo is the invoking user.
 * Sets errno on failure.
 */
bool ring_give(const struct ring *ring, const char *name);

/*
 * Returns whether PATH, which need not exist, is or lies within one of the entries that a ring
 * keeps for itself: its lock, pins, notes, binaries and unfinished files.
 */
bool ring_owns_path(const char *path);

/* A ring that ring_open created and that got no snapshot is removed. RING may be NULL. */
void ring_close(struct ring *ring);

#endif
