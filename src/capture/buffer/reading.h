/* One reading of a buffer's gauge. It has no pointers, so it can be copied to other threads. */
#ifndef CAPTURE_BUFFER_READING_H
#define CAPTURE_BUFFER_READING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/snapshot.h"

enum buffer_state {
	BUFFER_TRACING,
	BUFFER_IDLE,
	BUFFER_PAUSED,
	BUFFER_OFFLINE,
	BUFFER_STOPPED, /* by the driver */
	BUFFER_ENDED,   /* the target is gone */
};

/* How the gauge finds the producer's offset in a buffer. */
enum gauge_method {
	GAUGE_COUNTED,    /* the kernel counts every byte: free and exact */
	GAUGE_TIMESTAMPS, /* from the timestamps in the live buffer: tracing never stops */
	GAUGE_CONTENTS,   /* from AUX records, and what changed since: tracing never stops */
	GAUGE_PUBLISH,    /* the driver is stopped and restarted for a moment */
};

/* An AUX record as the kernel gave it. */
struct aux_event {
	uint64_t time_ns;
	uint64_t offset;
	uint64_t size;
	uint32_t flags; /* PERF_AUX_FLAG_* and AUX_FLAG_RAW */
};

enum {
	TREND_POINTS = 32,
	RECENT_AUX_EVENTS = 16,
};

struct reading {
	int32_t cpu;   /* -1 for a thread's buffer or a shared sink */
	int32_t tid;   /* -1 unless the buffer belongs to a thread */
	char name[32]; /* of the thread or the sink, else empty */
	char cpus[64]; /* the CPUs that write to it, as "0-3" */
	enum buffer_state state;
	enum gauge_method method;
	uint32_t generation;

	uint64_t size;
	uint64_t unsaved; /* at most SIZE; the fill is this over SIZE. May be UNKNOWN */
	bool wrapped;
	struct tally laps;
	struct tally lost; /* what a snapshot taken now would have lost */
	struct tally bytes_per_s;
	uint64_t holds_ns; /* may be UNKNOWN; 0 while the buffer is empty */
	struct loss_flags flags;

	/*
	 * Offsets in the buffer, less than SIZE. The unsaved part ends at HEAD. Each may be
	 * UNKNOWN.
	 */
	uint64_t head;
	uint64_t published_head; /* the head that the kernel last published */
	uint64_t saved_head;     /* where the last snapshot ended; UNKNOWN before the first */

	uint64_t trend[TREND_POINTS]; /* bytes a second, oldest first; some may be UNKNOWN */
	uint32_t trend_count;
	struct aux_event recent[RECENT_AUX_EVENTS]; /* oldest first */
	uint32_t recent_count;
};

/* "tracing", "idle", "paused", "offline", "stopped" or "ended". */
const char *buffer_state_name(enum buffer_state state);

/* "counted", "timestamps", "contents" or "publish". */
const char *gauge_method_name(enum gauge_method method);

#endif
