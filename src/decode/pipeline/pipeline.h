/*
 * Decodes the tracks' segments on all cores, a few segments ahead of the single thread that
 * consumes them. The workers inherit that thread's priority.
 */
#ifndef DECODE_PIPELINE_PIPELINE_H
#define DECODE_PIPELINE_PIPELINE_H

#include "decode/pipeline/decoder.h"
#include "decode/pipeline/seek.h"

/* Jobs are reused, so BATCH and OUTPUT keep their allocations. */
struct segment_job {
	struct segment segment;
	struct batch batch;
	struct bytes output;
};

struct pipeline_plan {
	const struct decoding *decoding;
	const struct trace_filter *filter;
	struct progress *progress; /* may be NULL */
	bool interleaved;          /* tracks are consumed together, not one after another */
	/* Runs on a worker thread. STATE is the state of the segment's decoder. */
	void (*work)(const void *context, void *state, struct segment_job *job);
	const void *context;
	/* What to decode of each track. If NULL, it is what has the filter's range of time. */
	const struct track_part *parts;
};

/* Fails if no thread can be started. */
struct pipeline *pipeline_start(const struct pipeline_plan *plan, struct error *err);

/*
 * Waits for the track's next job, which is valid until the next call for that track. Returns NULL
 * at the end of the track, if the filter excludes the track, and after a failure or cancellation.
 */
struct segment_job *pipeline_next(struct pipeline *pipeline, size_t track);

bool pipeline_has_failed(const struct pipeline *pipeline);

/* Frees the pipeline. Returns false and fills ERR if it had failed or was cancelled. */
bool pipeline_end(struct pipeline *pipeline, struct error *err);

/* Create and free a decoder state, for callers that decode without a pipeline. */
void *decoder_open(const struct decoder *decoder, const struct decoding *decoding);
void decoder_close(const struct decoder *decoder, void *state);

#endif
