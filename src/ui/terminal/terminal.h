/* The terminal: taking it, reading keys from it, and always giving it back as it was. */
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
	TERMINAL_WHEEL,   /* KEY is the arrow that it stands for */
	TERMINAL_REDRAW,  /* the size changed, or the terminal is ours again */
	TERMINAL_SUSPEND, /* SIGTSTP */
	TERMINAL_HANGUP,
};

struct terminal_event {
	enum terminal_event_kind kind;
	int key; /* a byte, or a KEY_ code of curses */
	int y, x;
};

/*
 * Fails if there is no terminal that a screen can use, and changes nothing in it. INSTEAD ends
 * the remedy: "use 'auxtop record'". Call it before other threads exist: it sets the locale, and
 * turns on those of SETTINGS' restrictions that the environment asks for.
 */
bool terminal_check(struct screen_settings *settings, const char *instead, struct error *err);

/*
 * For a screen with no recorder to own the signals: blocks those that ask for the end, and returns
 * a descriptor that is readable once one has come. -1, with errno set, on failure.
 */
int terminal_stop_signalfd(void);

/*
 * Starts curses; NULL on failure. Once STOPPING_FD is readable, a terminal that takes no output
 * is given up, so that it cannot keep the process from ending. There is one at most.
 */
struct terminal *terminal_open(const struct screen_settings *settings, int stopping_fd,
			       struct error *err);

/* Ends curses and restores the terminal. Writes to it stay guarded until terminal_free. */
void terminal_close(struct terminal *terminal);
void terminal_free(struct terminal *terminal);

/* False while auxtop is a background job: nothing may be drawn then. */
bool terminal_is_ours(const struct terminal *terminal);

/* Waits up to TIMEOUT_MS for an event, or for one of COUNT descriptors to be readable. */
void terminal_wait(struct terminal *terminal, const int *fds, size_t count, int timeout_ms);

/* The next event; TERMINAL_NONE if there is none yet. */
struct terminal_event terminal_next(struct terminal *terminal);

/* Restores the terminal, for the time being. terminal_next takes it again when it may. */
void terminal_leave(struct terminal *terminal);

/* Stops the process, or its WHOLE_JOB as Ctrl-Z does, and returns when it is continued. */
void terminal_stop_process(bool whole_job);

#endif
