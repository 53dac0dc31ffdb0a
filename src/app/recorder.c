/* Starts and ends a recording's threads. One of them turns signals and the socket into requests. */
#include "app/recorder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "app/child.h"
#include "app/controller.h"
#include "app/server.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/thread.h"

struct recorder {
	const struct settings *settings;
	struct log *log;
	struct ring *ring;
	struct server *server;
	struct writer *writer;
	struct controller *controller;
	struct child child;
	int signals;
	int stopping_bell;
	int quit_bell;
	pthread_t listener;
	bool listening;
};

static void submit(void *context, const struct request *request)
{
	controller_submit(context, request);
}

/* Signals that are pending together are read by number; a snapshot must still come before a stop.
 */
static void take_signals(struct recorder *recorder)
{
	struct signalfd_siginfo signal;
	bool stop = false;
	int status;

	while (read(recorder->signals, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGUSR2)
			recorder_submit(recorder, &(struct request){ REQUEST_SNAPSHOT, "signal",
								     .whole = false });
		else
			stop |= signal.ssi_signo != SIGCHLD;
	}
	if (stop)
		recorder_submit(recorder, &(struct request){ .kind = REQUEST_STOP });
	if (child_reap(&recorder->child, &status)) {
		log_add(recorder->log, recorder->settings->live ? LOG_NOTICE : LOG_DETAIL,
			"%s ended with status %d", recorder->child.name, status);
		controller_child_ended(recorder->controller, status);
	}
}

static void *listen_for_requests(void *context)
{
	enum {
		QUIT,
		SIGNALS,
		OUTPUT,
		SERVER
	};
	struct recorder *recorder = context;
	struct pollfd fds[SERVER + SERVER_FDS];

	do {
		fds[QUIT] = (struct pollfd){ .fd = recorder->quit_bell, .events = POLLIN };
		fds[SIGNALS] = (struct pollfd){ .fd = recorder->signals, .events = POLLIN };
		fds[OUTPUT] = (struct pollfd){ .fd = recorder->child.output, .events = POLLIN };
		server_fill_fds(recorder->server, &fds[SERVER]);
		poll(fds, COUNT_OF(fds), -1);
		if (fds[SIGNALS].revents)
			take_signals(recorder);
		if (fds[OUTPUT].revents)
			child_read_output(&recorder->child, recorder->log);
		server_serve(recorder->server, &fds[SERVER], submit, recorder->controller);
	} while (!fds[QUIT].revents);
	return NULL;
}

/* BEFORE gets the mask that CMD should start with. */
static bool own_signals(struct recorder *recorder, sigset_t *before, struct error *err)
{
	struct sigaction hangup;
	sigset_t owned;

	sigemptyset(&owned);
	sigaddset(&owned, SIGUSR2);
	sigaddset(&owned, SIGINT);
	sigaddset(&owned, SIGTERM);
	sigaddset(&owned, SIGCHLD);
	/* Under nohup the recording is meant to outlast its terminal. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&owned, SIGHUP);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	recorder->signals = signalfd(-1, &owned, SFD_CLOEXEC | SFD_NONBLOCK);
	/* Blocked and never read: the write that would raise one fails instead. */
	sigaddset(&owned, SIGPIPE);
	sigaddset(&owned, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &owned, before);
	recorder->stopping_bell = bell_new();
	recorder->quit_bell = bell_new();
	return (recorder->signals >= 0 && recorder->quit_bell >= 0) ||
	       fail_errno(err, errno, "cannot take signals");
}

static bool start_parts(struct recorder *recorder, struct error *err)
{
	const struct settings *settings = recorder->settings;
	struct ring_limits limits = { .bytes = settings->keep_bytes,
				      .count = settings->keep_count,
				      .level = settings->level };
	struct controller_setup setup = { .settings = settings, .log = recorder->log };
	sigset_t mask;

	if (!own_signals(recorder, &mask, err) ||
	    (settings->command &&
	     !child_fork(&recorder->child, settings->command, settings->live, &mask, err)))
		return false;
	recorder->ring = ring_open(settings->ring, &limits, err);
	recorder->server = recorder->ring ? server_open(recorder->ring, err) : NULL;
	if (!recorder->server)
		return false;
	setup.answerer = server_answerer(recorder->server);
	setup.writer =
		writer_start(recorder->ring, settings->ring, recorder->log, setup.answerer, err);
	setup.child = recorder->child.pid;
	setup.stopping_bell = recorder->stopping_bell;
	recorder->writer = setup.writer;
	recorder->controller = setup.writer ? controller_start(&setup, err) : NULL;
	if (!recorder->controller || (settings->command && !child_release(&recorder->child, err)))
		return false;
	recorder->listening =
		thread_start(&recorder->listener, "control", listen_for_requests, recorder, err);
	return recorder->listening;
}

/* Ends whatever has been started. Returns the exit status. */
static int end_parts(struct recorder *recorder, uint64_t shown)
{
	int status = recorder->controller
			     ? controller_finish(recorder->controller, !recorder->listening)
			     : EXIT_FAILED;
	bool all_saved = !recorder->writer || writer_finish(recorder->writer);
	struct error err;

	if (recorder->listening) {
		bell_ring(recorder->quit_bell);
		pthread_join(recorder->listener, NULL);
	}
	if (!child_end(&recorder->child))
		log_add(recorder->log, LOG_WARNING, "%s (pid %d) is still running after a SIGTERM",
			recorder->child.name, recorder->child.pid);
	controller_free(recorder->controller);
	writer_free(recorder->writer);
	if (recorder->server)
		server_unlink(recorder->server);
	ring_close(recorder->ring);
	error_set(&err, "the recording has ended, but some of its snapshots could not be saved");
	error_set_remedy(&err, "its own messages say why");
	server_close(recorder->server, all_saved ? NULL : &err);
	if (recorder->listening)
		log_print(recorder->log, shown, recorder->settings->verbosity);
	log_free(recorder->log);
	file_close(&recorder->signals);
	file_close(&recorder->stopping_bell);
	file_close(&recorder->quit_bell);
	free(recorder);
	return all_saved || status ? status : EXIT_FAILED;
}

struct recorder *recorder_start(const struct settings *settings, struct error *err)
{
	struct recorder *recorder = must_alloc(1, sizeof(*recorder));

	recorder->settings = settings;
	recorder->log = log_new();
	recorder->child = NO_CHILD;
	if (start_parts(recorder, err))
		return recorder;
	end_parts(recorder, 0);
	return NULL;
}

void recorder_submit(struct recorder *recorder, const struct request *request)
{
	controller_submit(recorder->controller, request);
}

void recorder_watch(struct recorder *recorder, uint64_t interval_ns)
{
	controller_watch(recorder->controller, interval_ns);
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
	return recorder->stopping_bell;
}

int recorder_finish(struct recorder *recorder, uint64_t shown)
{
	return end_parts(recorder, shown);
}
