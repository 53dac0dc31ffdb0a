/*
 * A snapshot laid out as a perf.data: a list of extents that form the file when concatenated. Trace
 * and records are referenced, not copied, and every offset is known before the first byte is
 * written.
 */
#ifndef STORE_PERFDATA_PERF_IMAGE_H
#define STORE_PERFDATA_PERF_IMAGE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/snapshot.h"
#include "store/perfdata/perf_format.h"

/* Where the contents of a snapshot's extents are in its perf.data. */
struct file_ranges {
	uint64_t size; /* of the whole perf.data */
	struct file_range state;
	struct file_range tracing_data;
	struct file_range *chunks; /* one for each chunk of the snapshot */
};

enum piece_kind {
	PIECE_PLAIN,
	PIECE_RECORDS,
	PIECE_TRACE,
};

struct piece {
	enum piece_kind kind;
	struct extent bytes;
};

struct perf_image {
	struct piece *pieces;
	size_t count;
	struct file_ranges file_ranges;
};

/*
 * perf would mix the samples of waits, which come from every process, with the recording's own. So
 * it is shown them only on request.
 */
enum image_waits {
	WAITS_AFTER_END, /* after the last section, where only a snapshot's layout finds them */
	WAITS_LEFT_OUT,
	WAITS_AS_SAMPLES,
};

/* Fails if the snapshot has no event, or its state cannot be read. Free IMAGE in either case. */
bool perf_image_of(const struct snapshot *snapshot, enum image_waits waits,
		   struct perf_image *image, struct error *err);
void perf_image_free(struct perf_image *image);

#endif
