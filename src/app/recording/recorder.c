/*
 * Starts and stops the threads of a recording. The control thread, defined here, turns signals and
 * socket input into requests.
 */
#include "app/recording/recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "app/control/perf_control.h"
#include "app/control/server.h"
#include "app/control/status_json.h"
#include "app/recording/child.h"
#include "app/recording/controller.h"
#include "app/recording/entry_hold.h"
#include "app/recording/reaper.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/thread.h"

struct recorder {
	const struct settings *settings;
	struct log *log;
	struct ring *ring;
	struct server *server;
	struct disk_writer *disk_writer;
	struct controller *controller;
	struct triggers *triggers;
	struct hook *hook;
	struct perf_control control;
	struct child child;
	struct reaper reaper;
	int signals;
	int stopping_fd;
	int quit_fd;
	pthread_t listener;
	bool listening;
};

static void submit(void *context, const struct request *request)
{
	recorder_submit(context, request);
}

static void answer(void *context, uint64_t ticket, json_t *result, const struct error *err)
{
	struct recorder *recorder = context;

	if (ticket == PERF_CONTROL_TICKET)
		perf_control_ack(&recorder->control);
	server_answer(recorder->server, ticket, result, err);
}

/* A trigger may have been added, which the capture thread must poll for. */
static void answer_for_triggers(void *context, uint64_t ticket, json_t *result,
				const struct error *err)
{
	controller_wake(((struct recorder *)context)->controller);
	answer(context, ticket, result, err);
}

static bool fire(void *context, const struct firing *firing)
{
	return controller_fire(((struct recorder *)context)->controller, firing);
}

static void answer_watcher(struct recorder *recorder, const struct request *request)
{
	json_t *lines = json_array();
	struct log_line line = { .number = request->after };
	struct status status;

	if (request->interval_ns)
		controller_watch(recorder->controller, request->interval_ns, true);
	while (json_array_size(lines) < 2 * (size_t)LOG_LINES &&
	       log_peek(recorder->log, line.number, &line))
		json_array_append_new(lines, log_line_to_wire(&line));
	recorder_status(recorder, &status);
	answer(recorder, request->ticket,
	       json_pack("{soso}", "status", status_to_json(&status, STATUS_WIRE), "log", lines),
	       NULL);
	status_free(&status);
}

/* Pending signals are read in numeric order, so the stop is deferred until after any snapshot. */
static void handle_signals(struct recorder *recorder)
{
	struct signalfd_siginfo signal;
	bool stop = false;

	while (read(recorder->signals, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGUSR2)
			recorder_submit(recorder, &(struct request){ REQUEST_SNAPSHOT, "signal",
								     .whole = false });
		else
			stop |= signal.ssi_signo != SIGCHLD;
	}
	if (stop)
		recorder_submit(recorder, &(struct request){ .kind = REQUEST_STOP });
}

static void check_children(struct recorder *recorder)
{
	struct reaper *reaper = &recorder->reaper;
	pid_t ended;
	enum reaper_news news = reaper_check(reaper, &ended);

	if (news == REAPER_FOLLOWS) {
		triggers_follow_daemon(recorder->triggers, reaper->pid);
		controller_follow_daemon(recorder->controller, reaper->pid, reaper->name);
	} else if (news == REAPER_ENDED) {
		triggers_child_ended(recorder->triggers, ended, reaper->status);
		controller_child_ended(recorder->controller, child_shell_status(reaper->status));
	}
}

static void *listen_for_requests(void *context)
{
	enum {
		QUIT,
		SIGNALS,
		OUTPUT,
		CONTROL,
		SERVER
	};
	struct recorder *recorder = context;
	struct pollfd fds[SERVER + SERVER_FDS];

	do {
		int timeout_ms = server_repair(recorder->server, recorder->log);

		fds[QUIT] = (struct pollfd){ .fd = recorder->quit_fd, .events = POLLIN };
		fds[SIGNALS] = (struct pollfd){ .fd = recorder->signals, .events = POLLIN };
		fds[OUTPUT] = (struct pollfd){ .fd = recorder->child.output, .events = POLLIN };
		fds[CONTROL] =
			(struct pollfd){ .fd = recorder->control.commands, .events = POLLIN };
		server_fill_fds(recorder->server, &fds[SERVER]);
		poll(fds, COUNT_OF(fds),
		     reaper_is_busy(&recorder->reaper) ? REAPER_RETRY_MS : timeout_ms);
		if (fds[SIGNALS].revents || reaper_is_busy(&recorder->reaper)) {
			handle_signals(recorder);
			check_children(recorder);
		}
		if (fds[OUTPUT].revents)
			child_read_output(&recorder->child, recorder->log);
		if (fds[CONTROL].revents)
			perf_control_read(&recorder->control, recorder->log, submit, recorder);
		server_serve(recorder->server, &fds[SERVER], submit, recorder);
	} while (!fds[QUIT].revents);
	return NULL;
}

/* Blocks signals and opens a signalfd for them. BEFORE gets the old mask, for CMD. */
static bool block_signals(struct recorder *recorder, sigset_t *before, struct error *err)
{
	struct sigaction hangup;
	sigset_t owned;

	sigemptyset(&owned);
	sigaddset(&owned, SIGUSR2);
	sigaddset(&owned, SIGINT);
	sigaddset(&owned, SIGTERM);
	sigaddset(&owned, SIGCHLD);
	/* Under nohup, SIGHUP is ignored and the recording must outlive its terminal. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&owned, SIGHUP);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	recorder->signals = signalfd(-1, &owned, SFD_CLOEXEC | SFD_NONBLOCK);
	/* These two are blocked and never read, so a write that would raise one fails instead. */
	sigaddset(&owned, SIGPIPE);
	sigaddset(&owned, SIGXFSZ);
	/* With "stty tostop", a message from a background job would otherwise stop all threads. */
	sigaddset(&owned, SIGTTOU);
	pthread_sigmask(SIG_BLOCK, &owned, before);
	recorder->stopping_fd = wakeup_fd_new();
	recorder->quit_fd = wakeup_fd_new();
	return (recorder->signals >= 0 && recorder->quit_fd >= 0) ||
	       fail_errno(err, errno, "cannot set up signal handling");
}

static bool open_ring(struct recorder *recorder, struct error *err)
{
	const struct settings *settings = recorder->settings;
	struct ring_limits limits = { .bytes = settings->keep_bytes,
				      .count = settings->keep_count,
				      .level = settings->level,
				      .keep_worst = settings->keep_worst };
	struct disk_writer_setup setup = { .ring_path = settings->ring,
					   .log = recorder->log,
					   .replies = { answer, recorder } };

	recorder->ring = setup.ring = ring_open(settings->ring, &limits, err);
	recorder->server = recorder->ring ? server_open(recorder->ring, err) : NULL;
	if (!recorder->server)
		return false;
	if (settings->on_snapshot) {
		recorder->hook = setup.hook =
			hook_start(settings->on_snapshot, settings->ring, recorder->log, err);
		if (!recorder->hook)
			return false;
	}
	recorder->disk_writer = disk_writer_start(&setup, err);
	return recorder->disk_writer != NULL;
}

static bool open_events(struct recorder *recorder, struct error *err)
{
	const struct settings *settings = recorder->settings;
	struct triggers_setup triggers = { settings->options.target,
					   { settings->policy, fire, recorder, .count = 0 },
					   { log_notify, recorder->log },
					   answer_for_triggers,
					   recorder };
	struct controller_setup setup = { .settings = settings,
					  .child = recorder->child.pid,
					  .log = recorder->log,
					  .disk_writer = recorder->disk_writer,
					  .replies = { answer, recorder },
					  .stopping_fd = recorder->stopping_fd };

	triggers.target.child = recorder->child.pid;
	recorder->triggers = setup.triggers =
		triggers_new(&triggers, settings->has_function_triggers);
	recorder->controller = controller_start(&setup, err);
	return recorder->controller != NULL;
}

static bool set_triggers(struct recorder *recorder, struct error *err)
{
	for (size_t i = 0; i < recorder->settings->trigger_count; i++)
		if (!triggers_add(recorder->triggers, recorder->settings->triggers[i], err))
			return false;
	if (!triggers_start(recorder->triggers, err))
		return false;
	controller_wake(recorder->controller);
	return true;
}

/*
 * Sets the triggers and releases CMD. If possible, the triggers are set before CMD's own code runs.
 */
static bool start_target(struct recorder *recorder, struct error *err)
{
	struct child *child = &recorder->child;
	bool held;

	reaper_init(&recorder->reaper, recorder->settings, child, recorder->hook, recorder->log);
	if (!child->pid || !recorder->settings->has_function_triggers)
		return set_triggers(recorder, err) && (!child->pid || child_release(child, err));
	held = entry_hold_begin(child->pid, child->name);
	if (!child_release(child, err))
		return false;
	if (held)
		entry_hold_reach(child->pid);
	else
		log_add(recorder->log, LOG_WARNING,
			"%s cannot be stopped at startup, so its first calls may be missed",
			child->name);
	if (!set_triggers(recorder, err)) {
		if (held)
			kill(child->pid, SIGKILL);
		return false;
	}
	if (held)
		entry_hold_end(child->pid);
	return true;
}

static bool start_parts(struct recorder *recorder, struct error *err)
{
	const struct settings *settings = recorder->settings;
	sigset_t mask;

	/* Do this first, before auxtop opens a file that could reuse a number given in "fd:". */
	if (settings->control && !perf_control_open(&recorder->control, settings->control, err))
		return false;
	if (!block_signals(recorder, &mask, err) ||
	    (settings->command && !child_fork(&recorder->child, settings->command,
					      settings->live || settings->detach, &mask, err)) ||
	    !open_ring(recorder, err) || !open_events(recorder, err) ||
	    !start_target(recorder, err))
		return false;
	recorder->listening =
		thread_start(&recorder->listener, "control", listen_for_requests, recorder, err);
	return recorder->listening;
}

/* Stops and releases whatever has been started. Returns the exit status. */
int recorder_finish(struct recorder *recorder, uint64_t shown)
{
	int status = recorder->controller
			     ? controller_finish(recorder->controller, !recorder->listening)
			     : EXIT_FAILED;
	bool all_saved = !recorder->disk_writer || disk_writer_finish(recorder->disk_writer);
	struct error err;

	if (recorder->listening) {
		wakeup_fd_signal(recorder->quit_fd);
		pthread_join(recorder->listener, NULL);
	}
	if (!child_end(&recorder->child))
		log_add(recorder->log, LOG_WARNING, "%s (pid %d) is still running after a SIGTERM",
			recorder->child.name, recorder->child.pid);
	reaper_finish(&recorder->reaper);
	hook_finish(recorder->hook);
	triggers_free(recorder->triggers);
	controller_free(recorder->controller);
	disk_writer_free(recorder->disk_writer);
	if (recorder->server)
		server_unlink(recorder->server);
	ring_close(recorder->ring);
	error_set(&err, "the recording has ended, but some of its snapshots could not be saved");
	error_set_remedy(&err, "see the recorder's log for the cause");
	server_close(recorder->server, all_saved ? NULL : &err);
	if (recorder->listening)
		log_print(recorder->log, shown, recorder->settings->verbosity);
	log_free(recorder->log);
	perf_control_close(&recorder->control);
	file_close(&recorder->signals);
	file_close(&recorder->stopping_fd);
	file_close(&recorder->quit_fd);
	free(recorder);
	return all_saved || status ? status : EXIT_FAILED;
}

struct recorder *recorder_start(const struct settings *settings, struct error *err)
{
	struct recorder *recorder = must_alloc(1, sizeof(*recorder));

	recorder->settings = settings;
	recorder->log = log_new();
	recorder->child = NO_CHILD;
	recorder->control = NO_PERF_CONTROL;
	if (start_parts(recorder, err))
		return recorder;
	recorder_finish(recorder, 0);
	return NULL;
}

void recorder_submit(struct recorder *recorder, const struct request *request)
{
	if (request->kind == REQUEST_WATCH)
		answer_watcher(recorder, request);
	else if (request->kind == REQUEST_ADD_TRIGGER)
		triggers_submit(recorder->triggers, TRIGGER_OP_ADD, request->text, request->ticket);
	else if (request->kind == REQUEST_REMOVE_TRIGGER)
		triggers_submit(recorder->triggers, TRIGGER_OP_REMOVE, request->text,
				request->ticket);
	else if (request->kind == REQUEST_FUNCTIONS)
		triggers_submit(recorder->triggers, TRIGGER_OP_FUNCTIONS, request->text,
				request->ticket);
	else
		controller_submit(recorder->controller, request);
}

void recorder_watch(struct recorder *recorder, uint64_t interval_ns)
{
	controller_watch(recorder->controller, interval_ns, false);
}

void recorder_status(struct recorder *recorder, struct status *status)
{
	controller_status(recorder->controller, status);
}

struct log *recorder_log(struct recorder *recorder)
{
	return recorder->log;
}

int recorder_stopping_fd(const struct recorder *recorder)
{
	return recorder->stopping_fd;
}
