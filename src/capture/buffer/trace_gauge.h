/*
 * Measures how much trace the hardware has written, by the method that disturbs its driver least.
 */
#ifndef CAPTURE_BUFFER_TRACE_GAUGE_H
#define CAPTURE_BUFFER_TRACE_GAUGE_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/buffer.h"
#include "capture/buffer/content_gauge.h"
#include "capture/buffer/timestamp_gauge.h"

struct trace_gauge {
	enum gauge_method method;
	struct buffer *buffer;
	const struct aux_state *aux;
	uint64_t aux_offset; /* never ahead of the hardware */
	bool missed_laps;
	bool measured; /* the write offset has been measured at least once */

	struct timestamp_gauge timestamps;
	uint64_t read_ns;
	uint64_t grew_ns;

	struct content_gauge contents;

	struct wrap_canary canary;
	uint64_t stopped_ns; /* the start and end of the latest flush of a sink */
	uint64_t resumed_ns;
	bool published;   /* and trace_gauge_after_drain has not run since */
	bool lapped;      /* between the last two publications */
	bool remeasuring; /* the next publication is an early one, to measure the rate */
};

void trace_gauge_start(struct trace_gauge *gauge, struct buffer *buffer,
		       const struct aux_state *aux);
void trace_gauge_free(struct trace_gauge *gauge);

/*
 * For GAUGE_PUBLISH, while the gauge is watched: call these before and after draining the data
 * areas.
 */
void trace_gauge_before_drain(struct trace_gauge *gauge);
void trace_gauge_after_drain(struct trace_gauge *gauge);

/* Finds the write offset, if the gauge's method can do so without stopping the trace. */
void trace_gauge_locate(struct trace_gauge *gauge);

/* Call it when an AUX record has added trace. EXACTLY means that every byte was counted. */
void trace_gauge_count(struct trace_gauge *gauge, uint64_t time_ns, bool exactly);

/* Call it after the AUX state was brought up to the head, just after trace_gauge_locate. */
void trace_gauge_update(struct trace_gauge *gauge, bool exactly);

/* Returns the buffer's look-back in nanoseconds, or UNKNOWN. */
uint64_t trace_gauge_holds(const struct trace_gauge *gauge);

/* Fills READING from the latest measurement. MAX is the snapshot size. */
void trace_gauge_read(const struct trace_gauge *gauge, uint64_t max, struct reading *reading);

#endif
