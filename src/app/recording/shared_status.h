/* Where the capture thread posts its status, and where others say that they are looking at it. */
#ifndef APP_RECORDING_SHARED_STATUS_H
#define APP_RECORDING_SHARED_STATUS_H

#include <pthread.h>

#include "app/control/status.h"
#include "base/queue.h"
#include "capture/session/capture.h"

struct shared_status {
	/* The capture thread's own. */
	uint64_t read_ns;
	bool watched;
	bool warm;            /* the latest reading had a recent one before it */
	struct queue tickets; /* of those who wait for a status */

	pthread_mutex_t lock; /* for what follows */
	struct status status;
	uint64_t screen_ns; /* the interval of this process's own screen, or 0 */
	uint64_t remote_ns;
	uint64_t remote_until_ns;
};

void shared_status_init(struct shared_status *shared, uint64_t ring_quota);
void shared_status_free(struct shared_status *shared);

/* Any thread may make these calls. */
void shared_status_watch(struct shared_status *shared, uint64_t interval_ns);
/* For a watcher that may vanish without a word: it lapses unless it is repeated. */
void shared_status_watch_remote(struct shared_status *shared, uint64_t interval_ns);
void shared_status_copy(struct shared_status *shared, struct status *status);

/* To change a field of the status: lock, which returns it, and unlock. */
struct status *shared_status_lock(struct shared_status *shared);
void shared_status_unlock(struct shared_status *shared);

/* Reads the gauge, and posts it with the settings. */
void shared_status_publish(struct shared_status *shared, struct capture *capture);

/*
 * Posts if that is due, and returns how long until it next is: UNKNOWN if nobody looks. The tickets
 * can be answered once the board is warm.
 */
uint64_t shared_status_update(struct shared_status *shared, struct capture *capture);

#endif
