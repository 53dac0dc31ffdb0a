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

#include "app/recording/output_watch.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

static const int fatal_signals[] = { SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS, SIGFPE,
				     SIGSEGV, SIGUSR1, SIGALRM, SIGXCPU, SIGSYS };

static struct {
	atomic_bool armed;
	int tty; /* still refers to the terminal after stdout is redirected */
	struct termios modes;
	char reset_sequence[RESCUE_RESET_SIZE];
	struct sigaction before[NSIG];
	struct output_watch *watch;
} rescue;

static bool takes_output(void)
{
	return poll(&(struct pollfd){ rescue.tty, POLLOUT, 0 }, 1, 0) > 0;
}

/* This is async-signal-safe and never blocks. */
static void restore(void)
{
	if (!atomic_exchange(&rescue.armed, false))
		return;
	/*
	 * Discard unsent output to make room, so that a blocked terminal is reset when it resumes.
	 */
	if (!takes_output())
		tcflush(rescue.tty, TCOFLUSH);
	if (takes_output())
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

static void install_handlers(void)
{
	struct sigaction action = { .sa_handler = die, .sa_flags = SA_ONSTACK };

	for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
		int number = fatal_signals[i];

		sigaction(number, NULL, &rescue.before[number]);
		if (rescue.before[number].sa_handler != SIG_IGN)
			sigaction(number, &action, NULL);
	}
}

bool rescue_start(int stopping_fd, struct error *err)
{
	rescue.tty = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (tcgetattr(rescue.tty, &rescue.modes))
		error_set_errno(err, errno, "cannot set up the terminal");
	else
		rescue.watch = output_watch_start(stopping_fd, restore, err);
	if (!rescue.watch) {
		file_close(&rescue.tty);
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
	output_watch_begin(rescue.watch);
}

void rescue_stop(void)
{
	output_watch_stop(rescue.watch);
	rescue.watch = NULL;
	rescue.armed = false;
	file_close(&rescue.tty);
}
