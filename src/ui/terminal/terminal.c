#include "ui/terminal/terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include <term.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "ui/terminal/keys.h"
#include "ui/terminal/rescue.h"

enum {
	ESCAPE_DELAY_MS = 50,
	FOREGROUND_CHECK_MS = 200, /* a shell's fg sends no signal to a job that is running */
	MAX_WAITED_FDS = 8,
	LONGEST_SEQUENCE = 32,
};

struct terminal {
	SCREEN *curses;
	bool ours;
	bool hung_up;
};

static const int handled_signals[] = { SIGWINCH, SIGTSTP, SIGCONT };
static volatile sig_atomic_t pending[NSIG];

static void mark_pending(int number)
{
	pending[number] = true;
}

static bool test_and_clear(int number)
{
	if (!pending[number])
		return false;
	pending[number] = false;
	return true;
}

static bool in_foreground(void)
{
	pid_t group = tcgetpgrp(STDIN_FILENO);

	return group <= 0 || group == getpgrp();
}

/* Returns false if the terminal reports no size, as a serial line does. */
static bool window_size(struct winsize *size)
{
	return !ioctl(STDOUT_FILENO, TIOCGWINSZ, size) && size->ws_row && size->ws_col;
}

/* Returns a terminfo string, or "". tigetstr(3) returns -1 for a name that is not a string. */
static const char *capability(const char *name)
{
	const char *text = tigetstr(name);

	return text && (intptr_t)text != -1 ? text : "";
}

static bool check_type(const char *instead, struct error *err)
{
	const char *type = getenv("TERM");
	bool can_move;
	int found;

	if (!type || !type[0]) {
		error_set(err, "TERM is not set, so the kind of terminal is unknown");
	} else if (setupterm(type, STDOUT_FILENO, &found) != OK) {
		error_set(err, "terminfo has no usable entry for the terminal '%s'", type);
	} else {
		can_move = capability("cup")[0];
		del_curterm(cur_term);
		if (can_move)
			return true;
		error_set(err, "a '%s' terminal cannot move its cursor", type);
	}
	return fail_remedy(err, "set TERM to one such as xterm-256color, or %s", instead);
}

bool terminal_check(struct screen_settings *settings, const char *instead, struct error *err)
{
	const char *no_color = getenv("NO_COLOR");

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		error_set(err, "the screen needs a terminal, and standard %s is not one",
			  isatty(STDIN_FILENO) ? "output" : "input");
		return fail_remedy(err, "run it in a terminal (with ssh, add -t), or %s", instead);
	}
	if (!in_foreground()) {
		error_set(err, "the screen cannot start in a background job");
		return fail_remedy(err, "run it in the foreground, or %s", instead);
	}
	/* Numbers and messages keep the C locale. */
	(void)setlocale(LC_CTYPE, "");
	tzset();
	settings->ascii |= strcmp(nl_langinfo(CODESET), "UTF-8") != 0;
	settings->no_color |= no_color && no_color[0];
	return check_type(instead, err);
}

/*
 * Builds the sequence that leaves full-screen mode without calling curses. It starts with CAN,
 * which cancels any partly sent escape sequence.
 */
static void format_reset(char *out, size_t size, bool mouse)
{
	static const char *const names[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	text_copy(out, size, mouse ? "\030\033[?1006;1000l" : "\030");
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *text = capability(names[i]);

		/* In terminfo(5), "$<" starts a padding delay, which must not be sent. */
		text_append(out, size, "%.*s", (int)strcspn(text, "$"), text);
	}
}

/* Terminals may send these sequences whatever TERM says, especially through a multiplexer. */
static void define_common_keys(void)
{
	static const struct {
		const char *sequence;
		int key;
	} common[] = {
		{ "\033[A", KEY_UP },      { "\033[B", KEY_DOWN },   { "\033[C", KEY_RIGHT },
		{ "\033[D", KEY_LEFT },    { "\033[H", KEY_HOME },   { "\033[F", KEY_END },
		{ "\033OH", KEY_HOME },    { "\033OF", KEY_END },    { "\033[1~", KEY_HOME },
		{ "\033[4~", KEY_END },    { "\033[5~", KEY_PPAGE }, { "\033[6~", KEY_NPAGE },
		{ "\033[Z", KEY_BTAB },    { "\033OP", KEY_F(1) },   { "\033[11~", KEY_F(1) },
		{ "\033[21~", KEY_F(10) },
	};

	for (size_t i = 0; i < COUNT_OF(common); i++) {
		if (!key_defined(common[i].sequence))
			define_key(common[i].sequence, common[i].key);
	}
}

static void set_input_modes(void)
{
	struct termios modes;

	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	typeahead(-1);
	if (!getenv("ESCDELAY"))
		set_escdelay(ESCAPE_DELAY_MS);
	define_common_keys();
	/*
	 * Read Ctrl-Z as a key, so that the terminal is restored before a parent such as make stops
	 * and the shell takes over. Disable flow control, because Ctrl-S is easily typed instead of
	 * s and would freeze the screen.
	 */
	if (!tcgetattr(STDOUT_FILENO, &modes)) {
		modes.c_cc[VSUSP] = _POSIX_VDISABLE;
		modes.c_iflag &= ~(tcflag_t)IXON;
		tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
		def_prog_mode();
	}
}

static void install_handlers(void)
{
	struct sigaction action = { .sa_handler = mark_pending, .sa_flags = SA_RESTART };
	sigset_t blocked;

	/*
	 * The handled signals are unblocked only in terminal_wait(). Blocking SIGTTOU lets a
	 * background process restore the terminal without being stopped.
	 */
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGTTOU);
	sigaddset(&blocked, SIGTTIN);
	for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
		sigaddset(&blocked, handled_signals[i]);
		sigaction(handled_signals[i], &action, NULL);
	}
	pthread_sigmask(SIG_BLOCK, &blocked, NULL);
}

int terminal_stop_signalfd(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

struct terminal *terminal_open(const struct screen_settings *settings, int stopping_fd,
			       struct error *err)
{
	struct terminal *terminal = must_alloc(1, sizeof(*terminal));
	char reset_sequence[RESCUE_RESET_SIZE];
	struct winsize size;
	bool mouse;

	install_handlers();
	if (!rescue_start(stopping_fd, err)) {
		free(terminal);
		return NULL;
	}
	/* LINES and COLUMNS may be stale, so use them only if the terminal reports no size. */
	use_tioctl(window_size(&size));
	use_env(!window_size(&size));
	terminal->curses = newterm(NULL, stdout, stdin);
	if (!terminal->curses) {
		terminal_free(terminal);
		error_set(err, "curses cannot start on this terminal");
		error_set_remedy(err, "check TERM");
		return NULL;
	}
	set_input_modes();
	mouseinterval(0);
	mouse = !settings->no_mouse &&
		mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	format_reset(reset_sequence, sizeof(reset_sequence), mouse);
	rescue_set_reset(reset_sequence);
	rescue_arm(true);
	terminal->ours = true;
	return terminal;
}

void terminal_leave(struct terminal *terminal)
{
	if (!terminal->ours)
		return;
	/* Without an alternate screen, the shell's prompt appears below the last frame. */
	move(LINES - 1, 0);
	clrtoeol();
	refresh();
	endwin();
	rescue_arm(false);
	terminal->ours = false;
}

void terminal_close(struct terminal *terminal)
{
	rescue_begin_exit();
	terminal_leave(terminal);
	if (terminal->curses)
		delscreen(terminal->curses);
	terminal->curses = NULL;
}

void terminal_free(struct terminal *terminal)
{
	if (!terminal)
		return;
	terminal_close(terminal);
	rescue_stop();
	free(terminal);
}

bool terminal_is_ours(const struct terminal *terminal)
{
	return terminal->ours;
}

void terminal_stop_process(bool whole_job)
{
	struct sigaction stop = { .sa_handler = SIG_DFL }, before;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTSTP);
	sigaction(SIGTSTP, &stop, &before);
	kill(whole_job ? 0 : getpid(), SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	sigaction(SIGTSTP, &before, NULL);
}

void terminal_wait(struct terminal *terminal, const int *fds, size_t count, int timeout_ms)
{
	struct pollfd polls[1 + MAX_WAITED_FDS] = { { STDIN_FILENO, POLLIN, 0 } };
	struct timespec limit;
	sigset_t mask;

	if (!terminal->ours) {
		polls[0].events = 0;
		if (timeout_ms > FOREGROUND_CHECK_MS)
			timeout_ms = FOREGROUND_CHECK_MS;
	}
	count = min_u64(count, MAX_WAITED_FDS);
	for (size_t i = 0; i < count; i++)
		polls[1 + i] = (struct pollfd){ fds[i], POLLIN, 0 };
	limit = (struct timespec){ timeout_ms / 1000, timeout_ms % 1000 * (long)NS_PER_MS };
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	for (size_t i = 0; i < COUNT_OF(handled_signals); i++)
		sigdelset(&mask, handled_signals[i]);
	if (ppoll(polls, 1 + count, &limit, &mask) > 0 &&
	    (polls[0].revents & (POLLHUP | POLLERR | POLLNVAL)))
		terminal->hung_up = true;
}

static struct terminal_event redraw_event(void)
{
	struct winsize size;

	if (window_size(&size))
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
	return (struct terminal_event){ .kind = TERMINAL_REDRAW };
}

/*
 * Discards an escape sequence unknown to curses, such as ESC [ 1 ; 9 A, so that its bytes are not
 * taken as keys.
 */
static bool skip_unknown_sequence(void)
{
	int key = getch();

	if (key != '[' && key != 'O') {
		if (key != ERR)
			ungetch(key);
		return false;
	}
	for (int i = 0; i < LONGEST_SEQUENCE && (key = getch()) != ERR; i++) {
		if (key >= '@' && key != '[')
			break;
	}
	return true;
}

static struct terminal_event mouse_event(void)
{
	MEVENT mouse;

	if (getmouse(&mouse) != OK)
		return (struct terminal_event){ .kind = TERMINAL_NONE };
	if (mouse.bstate & BUTTON1_PRESSED)
		return (struct terminal_event){ .kind = TERMINAL_CLICK,
						.y = mouse.y,
						.x = mouse.x };
	if (mouse.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
		return (struct terminal_event){ .kind = TERMINAL_WHEEL,
						.key = mouse.bstate & BUTTON4_PRESSED ? KEY_UP
										      : KEY_DOWN };
	return (struct terminal_event){ .kind = TERMINAL_NONE };
}

static struct terminal_event read_event(void)
{
	struct terminal_event event = { .kind = TERMINAL_NONE };
	int key;

	while (!event.kind && (key = getch()) != ERR) {
		if (key == KEY_MOUSE)
			event = mouse_event();
		else if (key != ESCAPE_KEY || !skip_unknown_sequence())
			event = (struct terminal_event){ .kind = TERMINAL_KEY,
							 .key = key == KEY_ENTER ? '\n' : key };
	}
	return event;
}

struct terminal_event terminal_next(struct terminal *terminal)
{
	if (terminal->hung_up)
		return (struct terminal_event){ .kind = TERMINAL_HANGUP };
	if (test_and_clear(SIGTSTP))
		return (struct terminal_event){ .kind = TERMINAL_SUSPEND };
	/* After a SIGSTOP, the shell took over the terminal and may still own it. */
	if (test_and_clear(SIGCONT) && terminal->ours) {
		rescue_arm(false);
		terminal->ours = false;
	}
	if (!terminal->ours) {
		if (!in_foreground())
			return (struct terminal_event){ .kind = TERMINAL_NONE };
		terminal->ours = true;
		rescue_arm(true);
		reset_prog_mode();
		return redraw_event();
	}
	return test_and_clear(SIGWINCH) ? redraw_event() : read_event();
}
