/* Opens whatever a user names as a PATH, as one snapshot. */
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

/* { 0 } takes everything, in silence. */
struct load_options {
	const char *recording;      /* only this one, or the one whose ID starts so */
	const struct id_range *ids; /* only these snapshots of a ring */
	size_t id_count;
	/*
	 * Reads the snapshot files once beforehand, and leaves out what is damaged. Without it,
	 * damage to the bulk shows only when extent_read fails.
	 */
	bool check;
	/* Is told what was left out and why: damage, a file cut short, repeats. The text is raw. */
	void (*warn)(void *context, const char *text);
	void *context;
};

/*
 * Each path is a snapshot file, a ring, a perf.data in any of its forms, or "-" for standard
 * input. Several snapshots are merged so that no byte is there twice; the summary is then the
 * newest one's, with the buffers' accounts added up.
 *
 * The bulk stays on disk until an extent is read. Objects have their contents where the ring kept
 * them. Fails if there is nothing to read, or the recordings cannot be merged.
 */
struct snapshot *load_paths(const char *const *paths, size_t count,
			    const struct load_options *options, struct error *err);

#endif
