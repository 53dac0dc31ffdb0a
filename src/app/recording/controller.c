/* Starts and stops the capture thread, and has the calls that other threads make. */
#include "app/recording/controller.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "app/recording/controller_state.h"
#include "app/recording/target_text.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

void controller_refuse(struct controller *controller, const struct request *request,
		       const struct error *err)
{
	shared_status_lock(&controller->shared)->refused += request->kind == REQUEST_SNAPSHOT;
	shared_status_unlock(&controller->shared);
	log_add_error(controller->setup.log, LOG_ERROR, err);
	reply(&controller->setup.replies, request->ticket, NULL, err);
}

void controller_refuse_late(struct controller *controller, const struct request *request)
{
	struct error err;

	error_set(&err, "the recording is ending");
	if (request->kind == REQUEST_SNAPSHOT) {
		error_prefix(&err, "no snapshot was taken");
		controller_refuse(controller, request, &err);
	} else if (request->kind != REQUEST_STOP) {
		reply(&controller->setup.replies, request->ticket, NULL, &err);
	}
}

struct controller *controller_start(const struct controller_setup *setup, struct error *err)
{
	struct controller *controller = must_alloc(1, sizeof(*controller));
	uint64_t id;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = clock_wall_ns() ^ (uint64_t)getpid() << 40;
	text_format(controller->recording, sizeof(controller->recording), "%016" PRIx64, id);
	controller->setup = *setup;
	request_queue_init(&controller->requests);
	shared_status_init(&controller->shared, setup->settings->keep_bytes);
	controller->stack_check = stack_check_new(setup->log);
	sem_init(&controller->opened, 0, 0);
	if (thread_start(&controller->thread, "capture", capture_thread_run, controller, err)) {
		while (sem_wait(&controller->opened) != 0)
			continue;
		if (controller->capture)
			return controller;
		pthread_join(controller->thread, NULL);
		*err = controller->open_error;
	}
	controller_free(controller);
	return NULL;
}

void controller_submit(struct controller *controller, const struct request *request)
{
	struct status *status = shared_status_lock(&controller->shared);
	enum admission admission = request_queue_put(&controller->requests, request);
	struct error err;

	status->pending_changes += admission == ADMITTED && request->kind == REQUEST_TUNE;
	shared_status_unlock(&controller->shared);
	if (admission == REFUSED_CLOSED) {
		controller_refuse_late(controller, request);
	} else if (admission == REFUSED_FULL) {
		error_set(&err, "a request was dropped: %d others are waiting",
			  MAX_WAITING_REQUESTS);
		error_set_remedy(&err, "send requests less often");
		controller_refuse(controller, request, &err);
	}
}

/*
 * A call that began while tracing was off is not in any buffer. Its snapshot would only evict a
 * more useful one.
 */
static bool is_worth_snapshot(struct controller *controller, const struct firing *firing)
{
	uint64_t began_ns =
		sub_sat(firing->time_ns, firing->call_ns == UNKNOWN ? 0 : firing->call_ns);

	return began_ns < controller->off_since_ns &&
	       disk_writer_has_room(controller->setup.disk_writer, controller->usual_queue);
}

bool controller_fire(struct controller *controller, const struct firing *firing)
{
	struct request request = { REQUEST_SNAPSHOT, .whole = firing_wants_whole(firing),
				   .fired = true, .firing = *firing };

	text_copy(request.trigger, sizeof(request.trigger), trigger_word(firing->kind));
	return (firing_is_last(firing) || is_worth_snapshot(controller, firing)) &&
	       request_queue_put(&controller->requests, &request) == ADMITTED;
}

void controller_child_ended(struct controller *controller, int status)
{
	shared_status_lock(&controller->shared)->exit_status = status;
	shared_status_unlock(&controller->shared);
	wakeup_fd_signal(controller->requests.wakeup_fd);
}

void controller_follow_daemon(struct controller *controller, int32_t pid, const char *name)
{
	struct status *status = shared_status_lock(&controller->shared);

	status->daemon_pid = pid;
	if (target_is_command(&controller->setup.settings->options.target))
		text_format(status->target, sizeof(status->target), "pid %d %s", pid, name);
	shared_status_unlock(&controller->shared);
}

void controller_watch(struct controller *controller, uint64_t interval_ns, bool remote)
{
	(remote ? shared_status_watch_remote : shared_status_watch)(&controller->shared,
								    interval_ns);
	wakeup_fd_signal(controller->requests.wakeup_fd);
}

void controller_wake(struct controller *controller)
{
	wakeup_fd_signal(controller->requests.wakeup_fd);
}

void controller_status(struct controller *controller, struct status *status)
{
	status_copy(status, shared_status_lock(&controller->shared));
	shared_status_unlock(&controller->shared);
	status->elapsed_ns = clock_monotonic_ns() - controller->started_ns;
	stack_check_status(controller->stack_check, status);
	disk_writer_status(controller->setup.disk_writer, status);
	status->trigger_count = triggers_status(controller->setup.triggers, status->triggers);
}

int controller_finish(struct controller *controller, bool abandon)
{
	controller->abandoned = abandon;
	controller_submit(controller, &(struct request){ .kind = REQUEST_STOP });
	pthread_join(controller->thread, NULL);
	return controller->exit_status;
}

void controller_free(struct controller *controller)
{
	if (!controller)
		return;
	stack_check_free(controller->stack_check);
	capture_free(controller->capture);
	shared_status_free(&controller->shared);
	request_queue_free(&controller->requests);
	free(controller);
}
