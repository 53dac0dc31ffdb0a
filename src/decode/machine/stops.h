/*
 * Records the stops (the times at which auxtop itself had tracing off), and the threads that ran
 * during them. Initialize with { 0 }, call stops_add() for each, then stops_finish(). After that,
 * any thread may query it.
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
	/*
	 * After stops_finish(): only the stops during which a thread ran, sorted by stream offset.
	 */
	struct trace_stop *all;
	size_t count;
	struct untraced_run *runs; /* by thread, then by time */
	size_t run_count;
	bool by_thread; /* switch records identify the threads that ran */
};

void stops_add(struct stops *stops, const struct trace_stop *stop);

/* SCHEDULE must be finished. */
void stops_finish(struct stops *stops, const struct schedule *schedule);
void stops_free(struct stops *stops);

/*
 * Returns whether thread TID, or any thread if it is -1, ran during a stop that overlaps these
 * times. The times of a stop include its ioctls, so tracing is still on near both ends. With
 * MIDDLE, a stop counts only if its middle lies within these times.
 */
bool stops_overlap(const struct stops *stops, int32_t tid, uint64_t from_ns, uint64_t to_ns,
		   bool middle);

/* The same for a stop that ended at FROM_NS or later, and before TO_NS. */
bool stops_end_between(const struct stops *stops, int32_t tid, uint64_t from_ns, uint64_t to_ns);

/*
 * For trace without timestamps: returns the first offset at or after STREAM_OFFSET, in CHUNK's
 * stream, at which a stop lost trace. Returns UNKNOWN if there is none.
 */
uint64_t stops_next_stream_offset(const struct stops *stops, const struct chunk *chunk,
				  uint64_t stream_offset);

#endif
