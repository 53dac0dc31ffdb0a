/* The requests that wait for the capture thread. It is bounded, and any thread may use it. */
#ifndef APP_RECORDING_REQUEST_QUEUE_H
#define APP_RECORDING_REQUEST_QUEUE_H

#include <pthread.h>
#include <stdbool.h>

#include "app/control/request.h"
#include "base/queue.h"

enum {
	MAX_WAITING_REQUESTS = 256
};

struct request_queue {
	int wakeup_fd; /* rung for each request that is taken in */

	pthread_mutex_t lock; /* for what follows */
	struct queue requests;
	unsigned firings;
	bool closed;
};

enum admission {
	ADMITTED,
	REFUSED_FULL,
	REFUSED_CLOSED,
};

void request_queue_init(struct request_queue *queue);
void request_queue_free(struct request_queue *queue);

/* Triggers get only a few places. There is always one for a stop, and for the target's end. */
enum admission request_queue_put(struct request_queue *queue, const struct request *request);

/* The oldest request. False if there is none. */
bool request_queue_take(struct request_queue *queue, struct request *request);

/* Refuses all later requests. Those that wait can still be taken. */
void request_queue_close(struct request_queue *queue);

#endif
