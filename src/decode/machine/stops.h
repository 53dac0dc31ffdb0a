/*
 * The times at which auxtop itself had the trace off, and the threads that ran meanwhile. Start
 * with { 0 }, add, then finish. After that any thread may ask it.
 */
#ifndef DECODE_MACHINE_STOPS_H
#define DECODE_MACHINE_STOPS_H

#include "base/snapshot.h"
#include "decode/machine/schedule.h"

struct trace_stop {
	uint64_t from_ns, to_ns;
	int32_t cpu; /* -1 for a thread's buffer */
	int32_t tid; /* -1 for a CPU's buffer */
	uint32_t idx, generation;
	uint64_t stream_offset; /* in that stream of trace, or UNKNOWN */
};

/* The members are private. */
struct stops {
	struct trace_stop *all; /* once finished: those during which a thread ran, by position */
	size_t count;
	struct untraced_run *runs; /* by thread, then by time */
	size_t run_count;
	bool by_thread; /* switch records say who ran */
};

void stops_add(struct stops *stops, const struct trace_stop *stop);

/* SCHEDULE must be finished. */
void stops_finish(struct stops *stops, const struct schedule *schedule);
void stops_free(struct stops *stops);

/* Whether thread TID, or with -1 any thread, ran during a stop that overlaps these times. */
bool stops_overlap(const struct stops *stops, int32_t tid, uint64_t from_ns, uint64_t to_ns);

/* The same for a stop that ended at FROM_NS or later, and before TO_NS. */
bool stops_end_between(const struct stops *stops, int32_t tid, uint64_t from_ns, uint64_t to_ns);

/*
 * For trace without time: the first position from STREAM_OFFSET on, in CHUNK's stream, at which a
 * stop lost trace. UNKNOWN if there is none.
 */
uint64_t stops_next_stream_offset(const struct stops *stops, const struct chunk *chunk,
				  uint64_t stream_offset);

#endif
