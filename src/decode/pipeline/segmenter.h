/* Reads a track, and cuts it into portions that can be decoded apart. */
#ifndef DECODE_PIPELINE_SEGMENTER_H
#define DECODE_PIPELINE_SEGMENTER_H

#include "decode/pipeline/decoder.h"

struct segmenter {
	const struct decoding *decoding;
	const struct track *track;
	size_t usual_size;
	size_t chunk;       /* that is being read */
	uint64_t into;      /* so much of it has been */
	bool run_is_read;   /* the window reaches to where the trace breaks off */
	bool inside_record; /* the window may start in one */
	struct bytes window;
	size_t used;     /* of the window */
	uint64_t offset; /* in the track, of the first unused byte */
	size_t home;     /* the chunk that has that byte */
	uint64_t home_offset;
	enum gap_reason opening;
	uint64_t missing;
	bool failed;
};

/* The first portion starts at OFFSET, or at the next record. */
struct segmenter segmenter_at(const struct decoding *decoding, const struct track *track,
			      uint64_t offset, size_t usual_size);

/*
 * False at the end of the track, or with FAILED set if it cannot be read. The portion's bytes hold
 * until the next call.
 */
bool segmenter_next(struct segmenter *segmenter, struct segment *segment, struct error *err);

void segmenter_free(struct segmenter *segmenter);

#endif
