/* The state of a buffer of hardware trace, which its kind shares with the copier. */
#ifndef CAPTURE_BUFFER_TRACE_BUFFER_H
#define CAPTURE_BUFFER_TRACE_BUFFER_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/copy_buffer.h"
#include "capture/buffer/live_copy.h"

enum copy_way {
	COPY_DONE,
	COPY_LIVE,
	COPY_STOPPED,
};

struct trace_buffer {
	struct aux_state aux_state;
	struct trace_gauge gauge;
	bool stopped;          /* the driver stopped, and must be restarted */
	uint64_t restarted_ns; /* when that was last done, and at which position */
	uint64_t restarted_at;
	/* A sink that never interrupts is polled in full mode. */
	uint64_t poll_ns;
	uint64_t polled_at;
	bool polled;

	struct copy_buffer copy_buffer;
	uint64_t touched;             /* this much of each area is mapped into the process */
	struct copy_range copy_range; /* what the next take delivers */
	bool chosen;                  /* the spare has room for it */

	/* The copier's: */
	struct live_copy live_copy;
	enum copy_way way;
	bool exposed;      /* the writer is about to reach trace that is not copied yet */
	uint64_t grace_ns; /* how long the writer may run before it costs too much history */
};

/* Completes the ledger. The records are followed, and a writer that overwrites is stopped. */
void trace_buffer_settle(struct buffer *buffer);

/* Chooses the cutting from the settled ledger. False if there is no memory to copy it to. */
bool trace_buffer_choose(struct buffer *buffer, const struct copy_request *request);

#endif
