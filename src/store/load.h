/* Loads the PATH arguments of a command as one snapshot. */
#ifndef STORE_LOAD_H
#define STORE_LOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/snapshot.h"

/* Both ends are included. */
struct id_range {
	uint64_t first;
	uint64_t last;
};

/* { 0 } loads everything, and gives no warnings. */
struct load_options {
	const char *recording;      /* only the recording whose ID starts with this */
	const struct id_range *ids; /* only these snapshots of a ring */
	size_t id_count;
	/*
	 * Checks the snapshot files first, and skips the damaged parts. Otherwise, damage to trace
	 * or records is detected only when extent_read fails.
	 */
	bool check;
	/* Reports what was skipped and why, such as damage or repeats. The text is not escaped. */
	void (*warn)(void *context, const char *text);
	void *context;
};

/*
 * Each path is a snapshot file, a ring, a perf.data in any of its forms, or "-" for standard input.
 * Several snapshots are merged so that no byte appears twice. The result then has the newest
 * summary, with the counters of each buffer added up.
 *
 * Trace and records stay on disk until an extent is read. Objects have contents if the ring has a
 * copy of them. Fails if there is nothing to read, or if the recordings cannot be merged.
 */
struct snapshot *load_paths(const char *const *paths, size_t count,
			    const struct load_options *options, struct error *err);

/* SNAPSHOT is valid only during the call. It is one of COUNT. */
typedef void (*snapshot_handler)(void *context, const struct snapshot *snapshot, size_t count);

/*
 * Passes the same snapshots to HANDLE one at a time, oldest first, instead of merging them. If
 * UNTIMED is not NULL and some of them have a stall (summary_has_stall), the others are left out
 * and counted there. Fails if none can be read.
 */
bool load_each(const char *const *paths, size_t count, const struct load_options *options,
	       snapshot_handler handle, void *context, size_t *untimed, struct error *err);

#endif
