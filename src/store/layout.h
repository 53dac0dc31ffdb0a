/* All of a snapshot but its summary and its bulk, with where the bulk lies in the perf.data. */
#ifndef STORE_LAYOUT_H
#define STORE_LAYOUT_H

#include <stdint.h>

#include "base/snapshot.h"
#include "store/coder.h"

struct place {
	uint64_t offset;
	uint64_t size;
};

struct places {
	uint64_t size; /* of the whole perf.data */
	struct place state;
	struct place tracing_data;
	struct place *chunks; /* one for each of the snapshot's */
};

struct layout {
	struct snapshot *snapshot;
	struct places places;
	char **keys; /* for each object: its folder among the ring's binaries, or NULL */
};

/* To read, start with an empty snapshot; its extents stay empty. */
void layout_code(struct coder *coder, struct layout *layout);

/* Releases all but the snapshot, which must still exist. */
void layout_free(struct layout *layout);

#endif
