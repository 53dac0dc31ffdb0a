/*
 * The summary section of a snapshot file, which can be read without the rest. It holds the
 * snapshot's summary, and what a ring needs for pins and eviction. See auxtop-snapshot(5).
 */
#ifndef STORE_FILE_SUMMARY_SECTION_H
#define STORE_FILE_SUMMARY_SECTION_H

#include <stddef.h>
#include <stdint.h>

#include "base/snapshot.h"
#include "store/file/codec.h"

/* From a buffer's first saved byte to just past its last. Both are UNKNOWN if it has none. */
struct stream_range {
	uint64_t start;
	uint64_t end;
};

/* A binary that the snapshot needs. The ring keeps it if there is room. */
struct dso_ref {
	uint64_t tag; /* see binary_tag */
	uint64_t uses;
};

struct summary_section {
	struct summary summary;
	struct stream_range *ranges; /* one for each of summary.buffers */
	struct dso_ref *dso_refs;
	size_t dso_ref_count;
};

/* Returns the stream range of each of SNAPSHOT's buffers. The caller frees the array. */
struct stream_range *summary_section_ranges(const struct snapshot *snapshot);

/* To read, start with { 0 }, and call summary_section_free even on failure. */
void summary_section_code(struct codec *codec, struct summary_section *section);

void summary_section_free(struct summary_section *section);

#endif
