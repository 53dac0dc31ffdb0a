/*
 * Finds the hardware's write offset in a live buffer from the timestamps of its sync points, with
 * no system call. The timestamps rise along the buffer and drop once, at the write offset. This is
 * needed because Intel PT publishes aux_head only in pt_event_stop() in overwrite mode.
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

/* Returns the ticks that have passed since POINT was written. */
uint64_t sync_point_age(struct sync_point point);

/* Returns whether POINT has not been overwritten yet. */
bool sync_point_remains(const struct aux_state *aux, struct sync_point point);

/* Like sync_point_remains, but POINT and its timestamp must also end before the AUX offset END. */
bool sync_point_remains_before(const struct aux_state *aux, struct sync_point point, uint64_t end);

/* Start with { 0 }. */
struct timestamp_gauge {
	struct sync_point newest; /* never ahead of the hardware; ticks is 0 if none was seen */
	bool missed_laps;         /* in the latest reading */
	uint64_t holds_ticks;
	/* The interval over which the rate is measured. */
	uint64_t recent_bytes;
	uint64_t recent_ticks;
};

/* Returns whether a sync point has been written since the last reading. */
bool timestamp_gauge_read(struct timestamp_gauge *gauge, const struct aux_state *aux);

/* Adds the laps that head_update found and the gauge missed. Call it right after a reading. */
void timestamp_gauge_realign(struct timestamp_gauge *gauge, const struct aux_state *aux);

#endif
