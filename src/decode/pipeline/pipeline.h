/*
 * Decodes the tracks' portions on all cores, a few ahead of the one thread that takes them. The
 * workers have that thread's priority.
 */
#ifndef DECODE_PIPELINE_PIPELINE_H
#define DECODE_PIPELINE_PIPELINE_H

#include "decode/pipeline/decoder.h"

/* Jobs are used again, so BATCH and OUTPUT keep their memory. */
struct segment_job {
	struct segment segment;
	struct batch batch;
	struct bytes output;
};

struct pipeline_plan {
	const struct decoding *decoding;
	const struct trace_filter *filter;
	struct progress *progress; /* may be NULL */
	bool interleaved;          /* all tracks are taken at once, not one after the other */
	/* Runs on any thread. STATE is the decoder's. */
	void (*work)(const void *context, void *state, struct segment_job *job);
	const void *context;
};

/* Fails if no thread can be started. */
struct pipeline *pipeline_start(const struct pipeline_plan *plan, struct error *err);

/*
 * Waits for the track's next job, which holds until the next call for that track. NULL at the end
 * of the track, for one that the filter leaves out, and from a failure or a cancel on.
 */
struct segment_job *pipeline_next(struct pipeline *pipeline, size_t track);

bool pipeline_has_failed(const struct pipeline *pipeline);

/* Releases it. False if it had failed. */
bool pipeline_end(struct pipeline *pipeline, struct error *err);

/* For a thread that works by itself. */
void *decoder_open(const struct decoder *decoder, const struct decoding *decoding);
void decoder_close(const struct decoder *decoder, void *state);

#endif
