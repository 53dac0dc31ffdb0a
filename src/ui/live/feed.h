/* The interface from the live screen to a recording, which may be in this process or another. */
#ifndef UI_LIVE_FEED_H
#define UI_LIVE_FEED_H

#include "app/control/log.h"
#include "app/control/status.h"
#include "app/recording/recorder.h"

/*
 * These match the calls of the same names in app/recording/recorder.h and app/control/log.h. They
 * must not block.
 */
struct feed_ops {
	void (*submit)(void *state, const struct request *request);
	void (*watch)(void *state, uint64_t interval_ns);
	void (*status)(void *state, struct status *status);
	bool (*log_next)(void *state, uint64_t after, struct log_line *line);
};

struct feed {
	const struct feed_ops *ops;
	void *state;
	const char *ring; /* the ring's path */
	int log_fd;
	int stopping_fd;
	bool remote; /* the recorder is another process, so Ctrl-Z does not stop it */
};

#endif
