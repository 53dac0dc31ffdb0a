/* Reads a track, and splits it into segments that can be decoded separately. */
#ifndef DECODE_PIPELINE_SEGMENTER_H
#define DECODE_PIPELINE_SEGMENTER_H

#include "decode/pipeline/decoder.h"

struct segmenter {
	const struct decoding *decoding;
	const struct track *track;
	size_t usual_size;
	size_t chunk;       /* the chunk that is being read */
	uint64_t into;      /* how many of its bytes have been read */
	bool run_is_read;   /* the window extends to the end of the contiguous trace */
	bool inside_record; /* the window may start inside a record */
	struct bytes window;
	size_t used;     /* bytes of the window already consumed */
	uint64_t offset; /* in the track, of the first unused byte */
	size_t current;  /* the chunk that contains that byte */
	uint64_t current_offset;
	enum gap_reason opening;
	uint64_t missing;
	bool failed;
};

/*
 * The first segment starts at OFFSET, or at the next record of hardware trace after it. In a track
 * of perf records, it starts at a record shortly before OFFSET.
 */
struct segmenter segmenter_at(const struct decoding *decoding, const struct track *track,
			      uint64_t offset, size_t usual_size);

/*
 * Returns false at the end of the track, or with FAILED set if the track cannot be read. The
 * segment's bytes are valid until the next call.
 */
bool segmenter_next(struct segmenter *segmenter, struct segment *segment, struct error *err);

void segmenter_free(struct segmenter *segmenter);

#endif
