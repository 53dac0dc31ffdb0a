/* The queue of requests for the capture thread, and its admission limits. */
#include "app/recording/request_queue.h"

#include "base/file.h"
#include "base/thread.h"

enum {
	MAX_WAITING_FIRINGS = 4
};

void request_queue_init(struct request_queue *queue)
{
	*queue = (struct request_queue){ .wakeup_fd = wakeup_fd_new(),
					 .requests = QUEUE_OF(struct request) };
	pthread_mutex_init(&queue->lock, NULL);
}

void request_queue_free(struct request_queue *queue)
{
	queue_free(&queue->requests);
	file_close(&queue->wakeup_fd);
}

static bool has_room(const struct request_queue *queue, const struct request *request)
{
	if (request->fired)
		return firing_is_last(&request->firing) || queue->firings < MAX_WAITING_FIRINGS;
	return request->kind == REQUEST_STOP || queue->requests.count < MAX_WAITING_REQUESTS;
}

enum admission request_queue_put(struct request_queue *queue, const struct request *request)
{
	enum admission admission = REFUSED_CLOSED;

	pthread_mutex_lock(&queue->lock);
	if (!queue->closed)
		admission = has_room(queue, request) ? ADMITTED : REFUSED_FULL;
	if (admission == ADMITTED) {
		queue_push(&queue->requests, request);
		queue->firings += request->fired;
	}
	pthread_mutex_unlock(&queue->lock);
	if (admission == ADMITTED)
		wakeup_fd_signal(queue->wakeup_fd);
	return admission;
}

size_t request_queue_count(struct request_queue *queue)
{
	size_t count;

	pthread_mutex_lock(&queue->lock);
	count = queue->requests.count;
	pthread_mutex_unlock(&queue->lock);
	return count;
}

static bool take(struct request_queue *queue, bool any_kind, struct request *request)
{
	const struct request *oldest;
	bool found;

	pthread_mutex_lock(&queue->lock);
	oldest = queue_oldest(&queue->requests);
	found = oldest && (any_kind || oldest->kind == REQUEST_SNAPSHOT) &&
		queue_take(&queue->requests, request);
	queue->firings -= found && request->fired;
	pthread_mutex_unlock(&queue->lock);
	return found;
}

bool request_queue_take(struct request_queue *queue, struct request *request)
{
	return take(queue, true, request);
}

bool request_queue_take_snapshot(struct request_queue *queue, struct request *request)
{
	return take(queue, false, request);
}

void request_queue_close(struct request_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	pthread_mutex_unlock(&queue->lock);
}
