/*
 * Stores spans so that they can be drawn at any scale in bounded memory. If there are too many,
 * adjacent short spans are joined; a timeline of a shorter period then shows them separately.
 */
#ifndef DECODE_ANALYSIS_TIMELINE_H
#define DECODE_ANALYSIS_TIMELINE_H

#include "decode/analysis/spans.h"

enum {
	TIMELINE_BUDGET = 1 << 19, /* slices */
	MAX_LEVELS = 500,          /* on either side of a stack's first known frame */
};

struct slice {
	struct period period;
	union {
		const struct function *function;    /* in a thread's row; NULL off the CPU */
		const struct traced_thread *thread; /* in a CPU's row; NULL for a gap */
	};
	uint32_t count;     /* how many spans were joined; the slice names the longest */
	bool whole : 1;     /* the trace has both its ends */
	bool gap : 1;       /* trace is missing here */
	uint32_t wait : 30; /* private; see timeline_wait() */
};

/* Its slices are in order, and do not overlap. */
struct span_row {
	struct slice *slices;
	size_t count, room;
};

/* One thread's samples of another event. A slice's count is the sum of their periods. */
struct event_row {
	const struct snapshot_event *event;
	struct span_row samples;
};

struct timeline_thread {
	struct traced_thread thread;
	struct span_row *span_rows; /* time off the CPU, then the calls from the outermost in */
	size_t span_row_count;
	int64_t first_level; /* the level of row 1 */
	uint64_t weight;     /* in the decoding's unit, in all of the trace */
	struct event_row *event_rows;
	size_t event_row_count;
};

/*
 * The threads that ran on a CPU or, if the trace names no CPU, the times at which one thread ran.
 */
struct occupancy {
	int32_t cpu, tid; /* one of them is -1 */
	struct span_row span_row;
	bool open; /* private */
};

struct call_place {
	int32_t tid;
	int64_t level;
	struct period period;
};

struct timeline_request {
	struct period period; /* keep the spans that overlap it */
	/*
	 * Decode nothing outside PERIOD. This is quick, but it cuts the calls that reach beyond the
	 * period, and omits the callers that were neither entered nor left in it.
	 */
	bool window_only;
};

struct timeline {
	struct period asked;
	bool window_only;
	struct period period; /* from the first slice to the last */
	uint64_t grain_ns;    /* slices shorter than this may be joined; 0 if none is */
	bool sampled;
	bool untimed;                     /* each nanosecond represents one unit of the decoding */
	bool too_deep;                    /* calls beyond MAX_LEVELS are left out */
	struct timeline_thread **threads; /* the busiest first */
	size_t thread_count;
	struct occupancy **occupancies; /* by CPU */
	size_t occupancy_count;
	struct walk_result result; /* has the holes */
	/* The rest is private. */
	struct map longest;
	struct wait *waits;
	size_t wait_count;
};

/* Keeps at most about BUDGET slices. Returns NULL if events_walk() fails. */
struct timeline *timeline_build(struct decoding *decoding, const struct timeline_request *request,
				size_t budget, struct progress *progress, struct error *err);
void timeline_free(struct timeline *timeline);

/* Returns FUNCTION's longest call in the whole trace, or NULL if it has none. */
const struct call_place *timeline_longest(const struct timeline *timeline,
					  const struct function *function);

/* Returns what is known of the wait that SLICE shows, or NULL. SLICE may be NULL. */
const struct wait *timeline_wait(const struct timeline *timeline, const struct slice *slice);

/* Returns the index of the first slice that ends after TIME_NS, or the row's count if none does. */
size_t span_row_seek(const struct span_row *span_row, uint64_t time_ns);

#endif
