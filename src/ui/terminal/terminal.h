/* Sets up the terminal, reads input from it, and restores it afterwards. */
#ifndef UI_TERMINAL_TERMINAL_H
#define UI_TERMINAL_TERMINAL_H

#include <stdbool.h>

#include "app/recording/settings.h"
#include "base/error.h"

struct terminal;

enum terminal_event_kind {
	TERMINAL_NONE,
	TERMINAL_KEY,
	TERMINAL_CLICK,
	TERMINAL_WHEEL,   /* KEY is the equivalent arrow key */
	TERMINAL_REDRAW,  /* the size changed, or auxtop is in the foreground again */
	TERMINAL_SUSPEND, /* SIGTSTP */
	TERMINAL_HANGUP,
};

struct terminal_event {
	enum terminal_event_kind kind;
	int key; /* a byte, or a KEY_ code of curses */
	int y, x;
};

/*
 * Fails if there is no usable terminal. It does not modify the terminal. INSTEAD is appended to the
 * remedy, as in "use 'auxtop record'". Call it before starting threads, because it sets the locale.
 * It also sets ascii and no_color in SETTINGS if the environment requires them.
 */
bool terminal_check(struct screen_settings *settings, const char *instead, struct error *err);

/*
 * Blocks SIGINT, SIGTERM and SIGHUP, and returns a signalfd for them, or -1 with errno set. This is
 * for screens that have no recorder to handle those signals.
 */
int terminal_stop_signalfd(void);

/*
 * Starts curses, or returns NULL. Once STOPPING_FD is readable, a blocked terminal is abandoned, so
 * that it cannot prevent the process from exiting. Only one terminal can be open at a time.
 */
struct terminal *terminal_open(const struct screen_settings *settings, int stopping_fd,
			       struct error *err);

/* Ends curses and restores the terminal. The watchdog keeps running until terminal_free(). */
void terminal_close(struct terminal *terminal);
void terminal_free(struct terminal *terminal);

/* Returns false while auxtop is a background job. Nothing may be drawn then. */
bool terminal_is_ours(const struct terminal *terminal);

/* Waits up to TIMEOUT_MS for an event, or for one of COUNT descriptors to be readable. */
void terminal_wait(struct terminal *terminal, const int *fds, size_t count, int timeout_ms);

/* Returns the next event, or TERMINAL_NONE if none is pending. */
struct terminal_event terminal_next(struct terminal *terminal);

/* Restores the terminal temporarily. terminal_next() takes it back once in the foreground. */
void terminal_leave(struct terminal *terminal);

/* Stops the process, or with WHOLE_JOB its process group as Ctrl-Z does. Returns after SIGCONT. */
void terminal_stop_process(bool whole_job);

#endif
