/* The state of a buffer of hardware trace, which trace_buffer.c shares with the copier. */
#ifndef CAPTURE_BUFFER_TRACE_BUFFER_H
#define CAPTURE_BUFFER_TRACE_BUFFER_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/copy_buffer.h"
#include "capture/buffer/live_copy.h"

enum copy_state {
	COPY_DONE,
	COPY_IDLE, /* nothing is being written, so the other buffers go first */
	COPY_LIVE,
	COPY_STOPPED,
};

struct trace_buffer {
	struct aux_state aux;
	struct trace_gauge gauge;
	bool stopped;          /* the driver stopped, and must be restarted */
	uint64_t restarted_ns; /* the time and stream offset of the last restart */
	uint64_t restarted_at;
	/* A sink that never interrupts is polled in full mode. */
	uint64_t poll_ns;
	uint64_t polled_at;
	bool polled;

	struct copy_buffer copy_buffer;
	uint64_t touched;        /* this much of each area is faulted in */
	struct copy_range range; /* what the next take delivers */
	bool chosen;             /* the copy buffer has room for the range */

	/* Only the copier uses these fields. */
	struct live_copy live;
	enum copy_state copy_state;
	struct sample_id running; /* with inherited events: the thread on the CPU, if it is known */
	uint64_t bytes_per_s;     /* the expected rate */
	unsigned unplanned_stops;
	uint64_t budget_ns;    /* how long the hardware may run before it overwrites too much */
	uint64_t part_end;     /* the stream offset at which the copy is next validated */
	bool at_risk;          /* the hardware is about to overwrite trace that is not validated */
	uint64_t work_at_lead; /* what the copier had left to do when it last gained a lead */
	struct tripwire validate_wire;
	struct tripwire stop_wire;
};

/*
 * Brings the AUX state up to aux_head. All AUX records must have been handled, and in overwrite
 * mode the hardware must be stopped.
 */
void trace_buffer_update_head(struct buffer *buffer);

/*
 * Chooses the copy range from the updated AUX state. Returns false if there is no memory for the
 * copy.
 */
bool trace_buffer_choose(struct buffer *buffer, const struct copy_request *request);

#endif
