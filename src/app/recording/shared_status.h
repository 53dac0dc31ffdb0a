/*
 * The status that the capture thread publishes, and the intervals at which watchers want it
 * updated.
 *
 * Lock order: controller_submit() takes the request queue's lock while it holds this one.
 */
#ifndef APP_RECORDING_SHARED_STATUS_H
#define APP_RECORDING_SHARED_STATUS_H

#include <pthread.h>

#include "app/control/status.h"
#include "base/queue.h"
#include "capture/session/capture.h"

struct shared_status {
	/* Only the capture thread uses the first four fields. */
	uint64_t read_ns;
	bool watched;
	bool warm;            /* the latest reading followed a recent one, so rates are known */
	struct queue tickets; /* of the clients that wait for a status */

	pthread_mutex_t lock; /* protects the fields below */
	struct status status;
	uint64_t screen_ns; /* the interval of this process's own screen, or 0 */
	uint64_t remote_ns;
	uint64_t remote_until_ns;
};

void shared_status_init(struct shared_status *shared, uint64_t ring_quota);
void shared_status_free(struct shared_status *shared);

/* Any thread may make these calls. */
void shared_status_watch(struct shared_status *shared, uint64_t interval_ns);
/* For a watcher in another process, which may disappear. It expires unless the call is repeated. */
void shared_status_watch_remote(struct shared_status *shared, uint64_t interval_ns);

/* To change a field, call shared_status_lock(), which returns the status, and then unlock it. */
struct status *shared_status_lock(struct shared_status *shared);
void shared_status_unlock(struct shared_status *shared);

/* Reads the gauge, and publishes the readings together with the settings. */
void shared_status_publish(struct shared_status *shared, struct capture *capture);

/*
 * Publishes the status if an update is due. Returns the time until the next update, or UNKNOWN if
 * nobody is watching. TICKETS can be answered once WARM is set.
 */
uint64_t shared_status_update(struct shared_status *shared, struct capture *capture);

#endif
