/* Polls another process's recording for its status and log, and forwards requests to it. */
#include "app/control/remote.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "app/control/control.h"
#include "app/control/status_json.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/thread.h"

#define UNWATCHED_NS (500 * NS_PER_MS)
#define FAST_NS (50 * NS_PER_MS)

enum {
	TIMEOUT_S = 2,
	FAST_POLLS = 8, /* the number of fast polls after a request, to show its outcome soon */
	MAX_REQUESTS = 64,
};

struct remote {
	const char *ring;
	struct log *log;
	pthread_t thread;
	int wakeup_fd;
	int stopping_fd;
	uint64_t last_line; /* the last log line received, in the recording's numbering */
	bool unresponsive;

	pthread_mutex_t lock; /* protects the fields below */
	struct status status;
	struct queue requests;
	uint32_t unconfirmed_changes;
	uint64_t watch_ns;
	bool closing;
	bool ended;
};

static bool fetch(struct remote *remote, uint64_t watch_ns, uint32_t changes_sent,
		  struct error *err)
{
	struct request request = { .kind = REQUEST_WATCH,
				   .interval_ns = watch_ns,
				   .after = remote->last_line };
	json_t *result =
		control_ask_within(remote->ring, control_write_request(&request), TIMEOUT_S, err);
	const json_t *lines = json_object_get(result, "log");
	struct log_line line;

	if (!result)
		return false;
	for (size_t i = 0; i < json_array_size(lines); i++) {
		log_line_from_wire(json_array_get(lines, i), &line);
		log_add_at(remote->log, line.kind, line.wall_ns, line.text);
		remote->last_line = line.number;
	}
	pthread_mutex_lock(&remote->lock);
	status_free(&remote->status);
	status_from_wire(json_object_get(result, "status"), &remote->status);
	remote->unconfirmed_changes -= changes_sent;
	pthread_mutex_unlock(&remote->lock);
	json_decref(result);
	return true;
}

/*
 * Sends the next queued request, and returns false if there is none. The outcome arrives later in
 * the recording's log.
 */
static bool send_next(struct remote *remote, uint32_t *changes_sent)
{
	struct request request;
	struct error err;
	json_t *result;
	bool found;

	pthread_mutex_lock(&remote->lock);
	found = queue_take(&remote->requests, &request);
	pthread_mutex_unlock(&remote->lock);
	if (!found)
		return false;
	request.no_wait = true;
	*changes_sent += request.kind == REQUEST_TUNE;
	result = control_ask_within(remote->ring, control_write_request(&request), TIMEOUT_S, &err);
	if (!result)
		log_add_error(remote->log, LOG_ERROR, &err);
	json_decref(result);
	return true;
}

static void *run(void *context)
{
	struct remote *remote = context;
	uint32_t changes_sent = 0;
	struct error err;

	for (int fast = 0;; fast -= fast > 0) {
		uint64_t watch_ns, wait_ns;
		bool closing;

		wakeup_fd_clear(remote->wakeup_fd);
		while (send_next(remote, &changes_sent))
			fast = FAST_POLLS;
		pthread_mutex_lock(&remote->lock);
		watch_ns = remote->watch_ns;
		closing = remote->closing;
		pthread_mutex_unlock(&remote->lock);
		if (closing)
			return NULL;
		if (fetch(remote, watch_ns, changes_sent, &err)) {
			changes_sent = 0;
			remote->unresponsive = false;
		} else if (err.errnum == ENOENT) {
			break;
		} else if (err.errnum == EAGAIN && !remote->unresponsive) {
			remote->unresponsive = true;
			log_add_error(remote->log, LOG_WARNING, &err);
		}
		wait_ns = fast ? FAST_NS : watch_ns ? min_u64(watch_ns, NS_PER_S) : UNWATCHED_NS;
		poll(&(struct pollfd){ .fd = remote->wakeup_fd, .events = POLLIN }, 1,
		     (int)(wait_ns / NS_PER_MS));
	}
	remote->ended = true;
	wakeup_fd_signal(remote->stopping_fd);
	return NULL;
}

static void release(struct remote *remote)
{
	status_free(&remote->status);
	queue_free(&remote->requests);
	log_free(remote->log);
	file_close(&remote->wakeup_fd);
	file_close(&remote->stopping_fd);
	free(remote);
}

struct remote *remote_open(const char *ring, struct error *err)
{
	struct remote *remote = must_alloc(1, sizeof(*remote));

	remote->ring = ring;
	remote->log = log_new();
	remote->wakeup_fd = wakeup_fd_new();
	remote->stopping_fd = wakeup_fd_new();
	remote->requests = QUEUE_OF(struct request);
	pthread_mutex_init(&remote->lock, NULL);
	if (fetch(remote, 0, 0, err) && thread_start(&remote->thread, "remote", run, remote, err))
		return remote;
	release(remote);
	return NULL;
}

bool remote_close(struct remote *remote)
{
	bool running;

	pthread_mutex_lock(&remote->lock);
	remote->closing = true;
	pthread_mutex_unlock(&remote->lock);
	wakeup_fd_signal(remote->wakeup_fd);
	pthread_join(remote->thread, NULL);
	running = !remote->ended;
	release(remote);
	return running;
}

void remote_submit(struct remote *remote, const struct request *request)
{
	bool queued;

	pthread_mutex_lock(&remote->lock);
	queued = remote->requests.count < MAX_REQUESTS;
	if (queued)
		queue_push(&remote->requests, request);
	remote->unconfirmed_changes += queued && request->kind == REQUEST_TUNE;
	pthread_mutex_unlock(&remote->lock);
	wakeup_fd_signal(remote->wakeup_fd);
	if (!queued)
		log_add(remote->log, LOG_ERROR,
			"a request was dropped: the recording does not answer");
}

void remote_watch(struct remote *remote, uint64_t interval_ns)
{
	pthread_mutex_lock(&remote->lock);
	remote->watch_ns = interval_ns;
	pthread_mutex_unlock(&remote->lock);
	wakeup_fd_signal(remote->wakeup_fd);
}

void remote_status(struct remote *remote, struct status *status)
{
	pthread_mutex_lock(&remote->lock);
	status_copy(status, &remote->status);
	status->pending_changes += remote->unconfirmed_changes;
	pthread_mutex_unlock(&remote->lock);
}

struct log *remote_log(struct remote *remote)
{
	return remote->log;
}

int remote_stopping_fd(const struct remote *remote)
{
	return remote->stopping_fd;
}
