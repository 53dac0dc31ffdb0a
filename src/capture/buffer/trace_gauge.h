/* How far the writer of hardware trace has come, found in the least harmful way for its driver. */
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
	const struct aux_state *aux_state;
	uint64_t aux_offset; /* never ahead of the writer */
	bool missed_laps;
	bool measured; /* the writer has been looked for */

	struct timestamp_gauge timestamps;
	uint64_t read_ns;
	uint64_t grew_ns;

	struct content_gauge contents;

	struct wrap_canary canary;
	uint64_t stopped_ns; /* around the latest emptying of a sink */
	uint64_t resumed_ns;
	bool published; /* and not yet followed up */
	bool lapped;    /* between the last two publications */
	bool hurried;   /* the publication that is due is the second of a pair */
};

void trace_gauge_start(struct trace_gauge *gauge, struct buffer *buffer,
		       const struct aux_state *aux_state);
void trace_gauge_free(struct trace_gauge *gauge);

/* For GAUGE_PUBLISH, while somebody watches: before the taps are drained, and after. */
void trace_gauge_before_drain(struct trace_gauge *gauge);
void trace_gauge_after_drain(struct trace_gauge *gauge);

/* Looks for the writer, by a method that does not disturb it. */
void trace_gauge_look(struct trace_gauge *gauge);

/* The ledger has grown; EXACTLY, if it counted every byte. */
void trace_gauge_follow(struct trace_gauge *gauge, uint64_t time_ns, bool exactly);

/* The ledger has settled, just after a look. */
void trace_gauge_settle(struct trace_gauge *gauge, bool exactly);

uint64_t trace_gauge_holds(const struct trace_gauge *gauge);

void trace_gauge_read(const struct trace_gauge *gauge, uint64_t max, struct reading *reading);

#endif
