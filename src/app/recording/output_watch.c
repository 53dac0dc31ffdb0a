/* Gives up on standard output and error if they are blocked while the process is exiting. */
#include "app/recording/output_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/thread.h"

enum {
	CHECK_MS = 100,
	TIMEOUT_CHECKS = 20,
	INTERRUPT = SIGURG, /* ignored by default, so a stray one is harmless */
};

struct output_watch {
	pthread_t owner, thread;
	int stopping_fd, begin_wakeup_fd, done_wakeup_fd;
	void (*restore)(void);
};

static void do_nothing(int number)
{
	(void)number;
}

static bool is_blocked(int fd)
{
	return poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, 0) == 0;
}

static void abandon(const struct output_watch *watch, int blocked_fd)
{
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	bool terminal = isatty(blocked_fd);

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if ((fd == blocked_fd || (terminal && isatty(fd))) && dup2(nowhere, fd) < 0)
			close(fd);
	}
	file_close(&nowhere);
	/* The interrupted write() is restarted, and then goes to /dev/null. */
	pthread_kill(watch->owner, INTERRUPT);
	if (!terminal || !watch->restore)
		return;
	/* Give the interrupted write() time to release the terminal. */
	(void)poll(NULL, 0, CHECK_MS);
	watch->restore();
}

static void *run(void *context)
{
	const struct output_watch *watch = context;
	struct pollfd ends[] = { { watch->stopping_fd, POLLIN, 0 },
				 { watch->begin_wakeup_fd, POLLIN, 0 } };
	int checks[STDERR_FILENO + 1] = { 0 };

	while (poll(ends, COUNT_OF(ends), -1) < 0 && errno == EINTR)
		continue;
	while (poll(&(struct pollfd){ watch->done_wakeup_fd, POLLIN, 0 }, 1, CHECK_MS) <= 0) {
		for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
			checks[fd] = is_blocked(fd) ? checks[fd] + 1 : 0;
			if (checks[fd] == TIMEOUT_CHECKS)
				abandon(watch, fd);
		}
	}
	return NULL;
}

static void release(struct output_watch *watch)
{
	file_close(&watch->stopping_fd);
	file_close(&watch->begin_wakeup_fd);
	file_close(&watch->done_wakeup_fd);
	free(watch);
}

struct output_watch *output_watch_start(int stopping_fd, void (*restore)(void), struct error *err)
{
	struct output_watch *watch = must_alloc(1, sizeof(*watch));
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };

	watch->owner = pthread_self();
	watch->restore = restore;
	/* Duplicate the fd, because the thread outlives the fd's owner. */
	watch->stopping_fd = fcntl(stopping_fd, F_DUPFD_CLOEXEC, 0);
	watch->begin_wakeup_fd = wakeup_fd_new();
	watch->done_wakeup_fd = wakeup_fd_new();
	sigaction(INTERRUPT, &action, NULL);
	if (watch->done_wakeup_fd < 0)
		error_set_errno(err, errno, "cannot watch the standard output");
	else if (thread_start(&watch->thread, "rescue", run, watch, err))
		return watch;
	release(watch);
	return NULL;
}

void output_watch_begin(struct output_watch *watch)
{
	wakeup_fd_signal(watch->begin_wakeup_fd);
}

void output_watch_stop(struct output_watch *watch)
{
	if (!watch)
		return;
	output_watch_begin(watch);
	wakeup_fd_signal(watch->done_wakeup_fd);
	pthread_join(watch->thread, NULL);
	release(watch);
}
