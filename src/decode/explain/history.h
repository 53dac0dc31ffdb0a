/* Divides an interval of one thread into periods on the CPU, waits, and what is not known. */
#ifndef DECODE_EXPLAIN_HISTORY_H
#define DECODE_EXPLAIN_HISTORY_H

#include "decode/events/wait_reader.h"
#include "decode/explain/missing.h"

enum piece_kind {
	PIECE_RUNNING, /* if no switch says so, it is up to samples or trace to confirm it */
	PIECE_BLOCKED,
	PIECE_RUNNABLE,
	PIECE_UNKNOWN,
};

struct piece {
	enum piece_kind kind;
	struct period period;
	int32_t cpu;      /* that it ran on, or waited for; or -1 */
	bool assumed;     /* RUNNING: no switch says so */
	bool borrowed;    /* BLOCKED: its site is that of similar waits; see inference.h */
	bool throttled;   /* RUNNABLE */
	struct wait wait; /* BLOCKED and RUNNABLE */
	const struct logged_wait *logged; /* BLOCKED and RUNNABLE */
	enum missing_data missing;        /* UNKNOWN */
};

struct history {
	struct piece *pieces; /* in order, and without gaps; the caller frees it */
	size_t count;
};

struct history history_of(struct decoding *decoding, struct wait_reader *reader, int32_t tid,
			  struct period period);

/* Returns the time of which the snapshot has records. The wait log must be read. */
struct period history_bounds(const struct decoding *decoding);

#endif
