/* A bounded, thread-safe queue of requests for the capture thread. */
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
	int wakeup_fd; /* signalled for each admitted request */

	pthread_mutex_t lock; /* protects the fields below */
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

/*
 * Only a few trigger firings may wait at a time. A stop request, and a firing for the target's end,
 * are admitted even if the queue is full.
 */
enum admission request_queue_put(struct request_queue *queue, const struct request *request);

size_t request_queue_count(struct request_queue *queue);

/* Removes the oldest request. Returns false if there is none. */
bool request_queue_take(struct request_queue *queue, struct request *request);

/* The same, but returns false unless the oldest request is for a snapshot. */
bool request_queue_take_snapshot(struct request_queue *queue, struct request *request);

/* Refuses all later requests. Queued requests can still be taken. */
void request_queue_close(struct request_queue *queue);

#endif
