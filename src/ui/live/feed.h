/* All that the live screen needs of a recording, be it in this process or another. */
#ifndef UI_LIVE_FEED_H
#define UI_LIVE_FEED_H

#include "app/control/log.h"
#include "app/control/status.h"
#include "app/recording/recorder.h"

/* Each call does what its namesake in app/recording/recorder.h or app/control/log.h does. None may
 * block. */
struct feed_ops {
	void (*submit)(void *state, const struct request *request);
	void (*watch)(void *state, uint64_t interval_ns);
	void (*status)(void *state, struct status *status);
	bool (*log_next)(void *state, uint64_t after, struct log_line *line);
};

struct feed {
	const struct feed_ops *ops;
	void *state;
	const char *ring; /* its path */
	int log_fd;
	int stopping_fd;
	bool remote; /* in another process, which does not stop when this one does */
};

#endif
