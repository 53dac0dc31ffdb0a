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

/* All the data of one buffer. Track offsets count only the bytes that are in the snapshot. */
struct track {
	const struct decoder *decoder;
	unsigned stream; /* 0 for the main stream, which comes from the trace source */
	const struct buffer_summary *buffer;
	int32_t cpu; /* -1 if several CPUs may have written to it */
	const struct chunk **chunks;
	size_t chunk_count;
	uint64_t size;
};

/* Whether the track has nothing of CPU, which is -1 for all. */
static inline bool track_is_excluded(const struct track *track, int32_t cpu)
{
	return cpu >= 0 && track->cpu >= 0 && track->cpu != cpu;
}

struct decoding {
	const struct snapshot *snapshot;
	/* CONTENT and UNIT describe the main stream. */
	enum content content;
	const char *unit; /* what events count: "samples", "instructions" or "branches" */
	struct time_conversion conversion;
	const struct snapshot_event *event; /* the perf event whose trace or samples are counted */
	struct machine_state machine;
	struct track *tracks;
	size_t track_count;
	unsigned stream_count;
	const struct chunk **chunks;
	struct record_index *record_index;
	const struct function *truncated; /* the root of stacks that were cut; NULL until needed */
	struct map stacks;                /* see events/stack_table.h */
	struct decoding *beside;          /* see events/other_events.c; NULL until needed */
	struct wait_log *wait_log;        /* NULL until needed; see events/wait_reader.h */
	struct map wait_sites;
};

/* Selects the part of the trace that a walk reports. */
struct trace_filter {
	int32_t cpu; /* each is -1 for all */
	int32_t pid;
	int32_t tid;
	/*
	 * Both ends are inclusive. An event without a time passes only if the range is unlimited.
	 */
	uint64_t from_ns, to_ns;
};

#define EVERYTHING ((struct trace_filter){ -1, -1, -1, 0, UNKNOWN })

static inline bool filter_accepts(const struct trace_filter *filter, int32_t cpu, int32_t pid,
				  int32_t tid, uint64_t time)
{
	return (filter->cpu < 0 || filter->cpu == cpu) && (filter->pid < 0 || filter->pid == pid) &&
	       (filter->tid < 0 || filter->tid == tid) &&
	       (time == UNKNOWN ? !filter->from_ns && filter->to_ns == UNKNOWN
				: time >= filter->from_ns && time <= filter->to_ns);
}

static inline bool filter_is_empty(const struct trace_filter *filter)
{
	return filter_accepts(filter, -1, -1, -1, UNKNOWN);
}

/*
 * Initialize with { 0 }. Any thread may read the counters, or set CANCEL, which makes the walk fail
 * with ECANCELED.
 */
struct progress {
	atomic_bool cancel;
	_Atomic uint64_t done, total; /* bytes of trace */
	/* If not NULL, this is called on the walking thread whenever DONE has increased. */
	void (*tick)(struct progress *progress);
};

enum gap_reason {
	GAP_NONE,
	GAP_START,    /* the trace starts or restarts, with no known loss */
	GAP_MISSING,  /* trace was overwritten or not saved, or auxtop had tracing off */
	GAP_OVERFLOW, /* the hardware or the kernel dropped trace */
	GAP_UNSYNCED, /* the trace has no sync point before it */
	GAP_NO_CODE,  /* the code that was executed is not available */
	GAP_BAD,      /* the trace is invalid, or does not match the code */
	GAP_REASONS,
};

/* Returns "missing", "overflow", and so on. */
const char *gap_name(enum gap_reason reason);

#endif
