/*
 * Finds the writer in a live buffer from the timestamps of its sync points, with no system call.
 * They rise along the buffer and drop once, where the writer is.
 */
#ifndef CAPTURE_BUFFER_TIMESTAMP_GAUGE_H
#define CAPTURE_BUFFER_TIMESTAMP_GAUGE_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/aux_state.h"

struct sync_point {
	uint64_t aux_offset;
	uint64_t ticks;
};

/* The ticks that have passed since POINT was written. */
uint64_t sync_point_age(struct sync_point point);

/* Whether the writer has not yet overwritten POINT. */
bool sync_point_remains(const struct aux_state *aux_state, struct sync_point point);

/* The same, and that POINT is complete, with its timestamp, before the place END. */
bool sync_point_remains_before(const struct aux_state *aux_state, struct sync_point point,
			       uint64_t end);

/* Start with { 0 }. */
struct timestamp_gauge {
	struct sync_point newest; /* its place is never ahead of the writer; no ticks: none seen */
	bool missed_laps;         /* in the latest reading */
	uint64_t holds_ticks;
	/* The stretch that the rate is taken over. */
	uint64_t recent_bytes;
	uint64_t recent_ticks;
};

/* Returns whether a sync point has been written since the last reading. */
bool timestamp_gauge_read(struct timestamp_gauge *gauge, const struct aux_state *aux_state);

/* Takes over the laps that the ledger learnt when it settled, right after a reading. */
void timestamp_gauge_realign(struct timestamp_gauge *gauge, const struct aux_state *aux_state);

#endif
