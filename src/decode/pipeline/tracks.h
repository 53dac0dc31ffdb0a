/*
 * The tracks of an open snapshot, and the filter, progress and gap types that every pass over them
 * uses. A stream is the set of tracks that one call of decoding_add_stream() added.
 */
#ifndef DECODE_PIPELINE_TRACKS_H
#define DECODE_PIPELINE_TRACKS_H

#include <stdatomic.h>

#include "base/snapshot.h"
#include "decode/machine/machine_state.h"

enum content {
	CONTENT_SAMPLES,    /* sampled stacks */
	CONTENT_OPERATIONS, /* single instructions, with latencies and addresses */
	CONTENT_FLOW,       /* every branch, and so every call */
};

/* All that one buffer wrote. Offsets in it count the bytes that the snapshot has. */
struct track {
	const struct decoder *decoder;
	unsigned stream; /* 0 for the main stream, which comes from the trace source */
	const struct buffer_summary *buffer;
	int32_t cpu; /* -1 if several may have written it */
	const struct chunk **chunks;
	size_t chunk_count;
	uint64_t size;
};

struct decoding {
	const struct snapshot *snapshot;
	/* CONTENT and UNIT describe the main stream. */
	enum content content;
	const char *unit; /* what events count: "samples", "instructions" or "branches" */
	struct time_conversion conversion;
	struct machine_state machine;
	struct track *tracks;
	size_t track_count;
	unsigned stream_count;
	const struct chunk **chunks;
};

/* What a walk takes in. */
struct trace_filter {
	int32_t cpu; /* each is -1 for all */
	int32_t pid;
	int32_t tid;
	/* Both are included. To be in a narrower range than all, the time must be known. */
	uint64_t from_ns, to_ns;
};

#define EVERYTHING ((struct trace_filter){ -1, -1, -1, 0, UNKNOWN })

static inline bool filter_takes(const struct trace_filter *filter, int32_t cpu, int32_t pid,
				int32_t tid, uint64_t time)
{
	return (filter->cpu < 0 || filter->cpu == cpu) && (filter->pid < 0 || filter->pid == pid) &&
	       (filter->tid < 0 || filter->tid == tid) &&
	       (time == UNKNOWN ? !filter->from_ns && filter->to_ns == UNKNOWN
				: time >= filter->from_ns && time <= filter->to_ns);
}

static inline bool filter_takes_all(const struct trace_filter *filter)
{
	return filter_takes(filter, -1, -1, -1, UNKNOWN);
}

/* Start with { 0 }. Any thread may read the counts, and cancel: the walk fails with ECANCELED. */
struct progress {
	atomic_bool cancel;
	_Atomic uint64_t done, total; /* bytes of trace */
	/* Unless NULL, it is called on the walking thread whenever DONE has grown. */
	void (*tick)(struct progress *progress);
};

enum gap_reason {
	GAP_NONE,
	GAP_START,    /* the trace begins, or begins anew, with nothing known to be lost */
	GAP_MISSING,  /* it was overwritten or not saved, or auxtop had the trace off */
	GAP_OVERFLOW, /* the hardware or the kernel dropped some */
	GAP_UNSYNCED, /* there is no sync point before it */
	GAP_NO_CODE,  /* it ran code that is not to be had */
	GAP_BAD,      /* it is no valid trace, or does not fit the code */
	GAP_REASONS,
};

/* "missing", "overflow", and so on. */
const char *gap_name(enum gap_reason reason);

#endif
