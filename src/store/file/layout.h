/*
 * The layout section: everything in a snapshot except its summary and the contents of its extents,
 * for which it gives ranges in the perf.data.
 */
#ifndef STORE_FILE_LAYOUT_H
#define STORE_FILE_LAYOUT_H

#include <stdint.h>

#include "base/snapshot.h"
#include "store/file/codec.h"
#include "store/perfdata/perf_image.h"

struct layout {
	struct snapshot *snapshot;
	struct file_ranges file_ranges;
	char **keys; /* for each object: its key in the build-ID cache, or NULL */
};

/* To read, start with an empty snapshot; its extents stay empty. */
void layout_code(struct codec *codec, struct layout *layout);

/* Frees everything except the snapshot, which must still exist. */
void layout_free(struct layout *layout);

#endif
