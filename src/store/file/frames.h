/* The compressed frames of a snapshot file, read as the one perf.data that they make. */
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

/* From the index section, for frames that start at START. False if it breaks a limit. */
bool frames_from_index(const struct bytes *index, uint64_t start, struct data_frames *frames);

/* For a file with no index: the sound frames from START, up to the first that is not. */
void frames_from_search(const struct extent *file, uint64_t start, struct data_frames *frames);

/* Where the last frame ends in the perf.data. */
uint64_t frames_size(const struct data_frames *frames);

/* The first frame that ends after AT; FRAMES->count if there is none. */
size_t frames_find(const struct data_frames *frames, uint64_t at);

/*
 * Marks the frames whose bytes are wrong as lost, and returns how many. If the file has gained or
 * lost SHIFT bytes, a frame is also looked for that far off. DEEP decompresses them too.
 */
size_t frames_check(const struct extent *file, struct data_frames *frames, uint64_t shift,
		    bool deep);

/* The perf.data, decompressed on demand through a cache. NAME is for errors. */
struct extent frames_extent(const struct extent *file, const struct data_frames *frames,
			    const char *name);

#endif
