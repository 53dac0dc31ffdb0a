#include "ui/attach_command.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "app/control/remote.h"
#include "base/file.h"
#include "ui/live/live.h"

static void submit(void *remote, const struct request *request)
{
	remote_submit(remote, request);
}

static void watch(void *remote, uint64_t interval_ns)
{
	remote_watch(remote, interval_ns);
}

static void get_status(void *remote, struct status *status)
{
	remote_status(remote, status);
}

static bool next_line(void *remote, uint64_t after, struct log_line *line)
{
	return log_next(remote_log(remote), after, line);
}

/* Returns an fd that becomes readable when the recording ends or a stop signal arrives, or -1. */
static int open_stopping_fd(const struct remote *remote, int *signals)
{
	struct epoll_event readable = { .events = EPOLLIN };
	int either = epoll_create1(EPOLL_CLOEXEC);

	*signals = terminal_stop_signalfd();
	if (epoll_ctl(either, EPOLL_CTL_ADD, *signals, &readable) != 0 ||
	    epoll_ctl(either, EPOLL_CTL_ADD, remote_stopping_fd(remote), &readable) != 0)
		file_close(&either);
	return either;
}

static bool show(struct remote *remote, const char *ring, const struct screen_settings *settings,
		 struct error *err)
{
	static const struct feed_ops ops = { submit, watch, get_status, next_line };
	int signals;
	struct feed feed = {
		&ops, remote, ring, log_fd(remote_log(remote)), open_stopping_fd(remote, &signals),
		true
	};
	struct terminal *terminal = NULL;

	if (feed.stopping_fd < 0)
		error_set_errno(err, errno, "cannot wait for signals");
	else
		terminal = terminal_open(settings, feed.stopping_fd, err);
	if (terminal) {
		struct live *live = live_new(&feed, settings);

		screen_run(live->screen, terminal, feed.stopping_fd);
		terminal_close(terminal);
		live_free(live);
	}
	if (remote_close(remote) && terminal)
		(void)fputs("auxtop: the recording continues; 'auxtop stop' ends it\n", stderr);
	else if (terminal)
		(void)fputs("auxtop: the recording has ended\n", stderr);
	if (terminal)
		terminal_free(terminal);
	file_close(&feed.stopping_fd);
	file_close(&signals);
	return terminal != NULL;
}

static int run_attach(const struct command *command, int argc, char **argv)
{
	struct screen_settings settings = { 0 };
	struct operands operands;
	struct remote *remote;
	struct error err;
	const char *ring;

	if (!command_parse(command, argc, argv, settings_parse_screen_option, &settings, &operands,
			   &err) ||
	    !terminal_check(&settings, "use 'auxtop status', which needs no screen", &err))
		return error_report(&err);
	ring = operands.count ? operands.words[0] : DEFAULT_RING;
	remote = remote_open(ring, &err);
	return remote && show(remote, ring, &settings, &err) ? EXIT_DONE : error_report(&err);
}

const struct command attach_commands[] = {
	{ .name = "attach",
	  .operands = "[DIR]",
	  .summary = "Open the live screen on a running recording.",
	  .options = screen_options,
	  .run = run_attach,
	  .max_operands = 1 },
	{ 0 },
};
