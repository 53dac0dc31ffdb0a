#include "app/recording/request_queue.h"

#include "base/file.h"
#include "base/thread.h"

enum {
	MAX_WAITING_FIRINGS = 4
};

void request_queue_init(struct request_queue *request_queue)
{
	*request_queue = (struct request_queue){ .wakeup_fd = wakeup_fd_new(),
						 .requests = QUEUE_OF(struct request) };
	pthread_mutex_init(&request_queue->lock, NULL);
}

void request_queue_free(struct request_queue *request_queue)
{
	queue_free(&request_queue->requests);
	file_close(&request_queue->wakeup_fd);
}

static bool has_room(const struct request_queue *request_queue, const struct request *request)
{
	if (request->fired)
		return firing_is_last(&request->firing) ||
		       request_queue->firings < MAX_WAITING_FIRINGS;
	return request->kind == REQUEST_STOP ||
	       request_queue->requests.count < MAX_WAITING_REQUESTS;
}

enum admission request_queue_put(struct request_queue *request_queue, const struct request *request)
{
	enum admission admission = REFUSED_CLOSED;

	pthread_mutex_lock(&request_queue->lock);
	if (!request_queue->closed)
		admission = has_room(request_queue, request) ? ADMITTED : REFUSED_CROWDED;
	if (admission == ADMITTED) {
		queue_push(&request_queue->requests, request);
		request_queue->firings += request->fired;
	}
	pthread_mutex_unlock(&request_queue->lock);
	if (admission == ADMITTED)
		wakeup_fd_signal(request_queue->wakeup_fd);
	return admission;
}

bool request_queue_take(struct request_queue *request_queue, struct request *request)
{
	bool found;

	pthread_mutex_lock(&request_queue->lock);
	found = queue_take(&request_queue->requests, request);
	request_queue->firings -= found && request->fired;
	pthread_mutex_unlock(&request_queue->lock);
	return found;
}

void request_queue_close(struct request_queue *request_queue)
{
	pthread_mutex_lock(&request_queue->lock);
	request_queue->closed = true;
	pthread_mutex_unlock(&request_queue->lock);
}
