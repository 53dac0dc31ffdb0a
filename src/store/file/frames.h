/* Presents the compressed frames of a snapshot file as the perf.data that they contain. */
#ifndef STORE_FILE_FRAMES_H
#define STORE_FILE_FRAMES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/extent.h"

struct data_frame {
	uint64_t stored_at; /* in the file */
	uint64_t at;        /* in the perf.data */
	uint32_t stored_size;
	uint32_t size;
	uint64_t checksum; /* of the stored bytes */
	bool lost;
};

struct data_frames {
	struct data_frame *items;
	size_t count;
};

/* Reads the index section, for frames that begin at START. Returns false if it is invalid. */
bool frames_from_index(const struct bytes *index, uint64_t start, struct data_frames *frames);

/* For a file with no usable index, scans the frames from START up to the first invalid one. */
void frames_from_search(const struct extent *file, uint64_t start, struct data_frames *frames);

/* Returns the total decompressed size. */
uint64_t frames_size(const struct data_frames *frames);

/* Returns the index of the first frame that ends after AT, or FRAMES->count if there is none. */
size_t frames_find(const struct data_frames *frames, uint64_t at);

/*
 * Marks the frames with a wrong checksum as lost, and returns their number. If the file has grown
 * or shrunk by SHIFT bytes, each frame is also tried at that distance. DEEP also decompresses them.
 */
size_t frames_check(const struct extent *file, struct data_frames *frames, uint64_t shift,
		    bool deep);

/* The perf.data, decompressed on demand through a cache. NAME is for errors. */
struct extent frames_extent(const struct extent *file, const struct data_frames *frames,
			    const char *name);

#endif
