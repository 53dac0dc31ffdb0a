#include "ui/terminal/rescue.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/thread.h"

enum {
	CHECK_MS = 100,
	TIMEOUT_CHECKS = 20,
	INTERRUPT = SIGURG, /* ignored by default, so a stray one is harmless */
};

static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS, SIGFPE,
				     SIGSEGV, SIGUSR1, SIGALRM, SIGXCPU, SIGSYS };

static struct {
	atomic_bool armed;
	int tty; /* still refers to the terminal after stdout is redirected */
	struct termios modes;
	char reset_sequence[RESCUE_RESET_SIZE];
	struct sigaction before[NSIG];
	pthread_t owner, watchdog;
	int stopping_fd, exit_wakeup_fd, done_wakeup_fd;
} rescue;

static bool is_ready(int fd, short events, int timeout_ms)
{
	struct pollfd wanted = { fd, events, 0 };

	return poll(&wanted, 1, timeout_ms) > 0;
}

/* This is async-signal-safe and never blocks. */
static void restore(void)
{
	if (!atomic_exchange(&rescue.armed, false))
		return;
	/*
	 * Discard unsent output to make room, so that a blocked terminal is reset when it resumes.
	 */
	if (!is_ready(rescue.tty, POLLOUT, 0))
		tcflush(rescue.tty, TCOFLUSH);
	if (is_ready(rescue.tty, POLLOUT, 0))
		(void)file_write_all(rescue.tty, rescue.reset_sequence,
				     strlen(rescue.reset_sequence));
	tcsetattr(rescue.tty, TCSANOW, &rescue.modes);
}

static void die(int number)
{
	restore();
	sigaction(number, &rescue.before[number], NULL);
	(void)raise(number);
}

static void do_nothing(int number)
{
	(void)number;
}

static void detach_terminal(void)
{
	int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (isatty(fd) && dup2(nowhere, fd) < 0)
			close(fd);
	}
	file_close(&nowhere);
	pthread_kill(rescue.owner, INTERRUPT);
	/* Give the interrupted write() time to release the terminal. */
	(void)poll(NULL, 0, CHECK_MS);
	restore();
}

static void *watchdog(void *unused)
{
	struct pollfd ends[] = { { rescue.stopping_fd, POLLIN, 0 },
				 { rescue.exit_wakeup_fd, POLLIN, 0 } };
	int blocked = 0;

	while (poll(ends, COUNT_OF(ends), -1) < 0 && errno == EINTR)
		continue;
	while (!is_ready(rescue.done_wakeup_fd, POLLIN, CHECK_MS)) {
		blocked = is_ready(rescue.tty, POLLOUT, 0) ? 0 : blocked + 1;
		if (blocked == TIMEOUT_CHECKS)
			detach_terminal();
	}
	return unused;
}

static void install_handlers(void)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };

	sigaction(INTERRUPT, &action, NULL);
	action = (struct sigaction){ .sa_handler = die, .sa_flags = SA_ONSTACK };
	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
		int number = fatal_signals[i];

		sigaction(number, NULL, &rescue.before[number]);
		if (rescue.before[number].sa_handler != SIG_IGN)
			sigaction(number, &action, NULL);
	}
}

static void close_descriptors(void)
{
	file_close(&rescue.tty);
	file_close(&rescue.stopping_fd);
	file_close(&rescue.exit_wakeup_fd);
	file_close(&rescue.done_wakeup_fd);
}

bool rescue_start(int stopping_fd, struct error *err)
{
	bool good;

	rescue.owner = pthread_self();
	rescue.tty = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	/* Duplicate the fd, because the watchdog thread outlives its owner. */
	rescue.stopping_fd = fcntl(stopping_fd, F_DUPFD_CLOEXEC, 0);
	rescue.exit_wakeup_fd = wakeup_fd_new();
	rescue.done_wakeup_fd = wakeup_fd_new();
	if (rescue.done_wakeup_fd < 0 || tcgetattr(rescue.tty, &rescue.modes))
		good = fail_errno(err, errno, "cannot set up the terminal");
	else
		good = thread_start(&rescue.watchdog, "rescue", watchdog, NULL, err);
	if (!good) {
		close_descriptors();
		return false;
	}
	install_handlers();
	(void)atexit(restore);
	return true;
}

void rescue_set_reset(const char *reset_sequence)
{
	text_copy(rescue.reset_sequence, sizeof(rescue.reset_sequence), reset_sequence);
}

void rescue_arm(bool armed)
{
	/* If stdout was redirected to /dev/null, curses has not restored the terminal. */
	if (!armed && !isatty(STDOUT_FILENO))
		return;
	rescue.armed = armed;
}

void rescue_begin_exit(void)
{
	wakeup_fd_signal(rescue.exit_wakeup_fd);
}

void rescue_stop(void)
{
	rescue_begin_exit();
	wakeup_fd_signal(rescue.done_wakeup_fd);
	pthread_join(rescue.watchdog, NULL);
	rescue.armed = false;
	close_descriptors();
}
