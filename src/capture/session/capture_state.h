/* The state of a capture, which only the files that implement capture.h include. */
#ifndef CAPTURE_SESSION_CAPTURE_STATE_H
#define CAPTURE_SESSION_CAPTURE_STATE_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/session/capture.h"
#include "capture/session/session.h"
#include "capture/waits/wait_events.h"

struct capture {
	struct record_options options;
	struct capture_shared shared;
	struct session *session;   /* NULL once the events are closed */
	struct snapshot *gathered; /* full mode's next file */
	uint64_t gathered_ns;      /* since when trace has waited for that file */
	struct wait_hooks hooks;
	bool holds_hooks;
	bool paused;
	uint64_t paused_ns; /* when the last pause began */
	uint64_t gap_ns;    /* the length of the pauses since the last snapshot */

	/* When each kind of periodic work was last done. */
	uint64_t checked_ns;
	uint64_t pruned_ns;
	uint64_t scanned_ns;
};

/* In full mode, empties the buffers that hold enough trace. Returns whether a file is due. */
bool capture_gather(struct capture *capture);

#endif
