/*
 * The frame around every view: the tabs (each a stack of views), the message row, the bottom bar
 * and the main loop. It does not depend on recordings. Whatever the screen shows, its "subject", is
 * reached through struct subject_ops.
 */
#ifndef UI_FRAME_SCREEN_H
#define UI_FRAME_SCREEN_H

#include "ui/terminal/terminal.h"
#include "ui/widgets/canvas.h"
#include "ui/widgets/prompt.h"

enum {
	MIN_WIDTH = 60,
	MIN_ROWS = 15,
};

struct screen;

struct view_ops {
	const char *name;    /* shown as the tab's name */
	unsigned scope;      /* bits of enum scope */
	unsigned idle_scope; /* scopes whose keys had no effect in the last frame */
	bool shows_gauges;
	void (*draw)(void *state, struct box box);
	/* Returns false to pass the intent on to the subject, and then to the screen. */
	bool (*act)(void *state, struct intent intent);
	void (*free)(void *state);
};

struct view {
	const struct view_ops *ops;
	void *state;
};

/* Callbacks for what the screen shows, such as a recording. ACT and SUSPEND may be NULL. */
struct subject_ops {
	unsigned scopes; /* active in every view */
	/* Runs before each wait. It may call screen_redraw() and screen_wake_*(). */
	void (*update)(void *state, uint64_t now_ns);
	/* Draws at the top of BOX, and removes the rows that it used. */
	void (*draw_header)(void *state, struct box *box);
	bool (*act)(void *state, struct intent intent);
	/* Adjusts a hint in the bottom bar, or returns false to omit it. */
	bool (*hint)(void *state, enum action action, struct hint *hint);
	/* Called with true before the process stops itself, and with false after. */
	void (*suspend)(void *state, bool stopping);
};

enum severity {
	MSG_NOTICE,
	MSG_SUCCESS,
	MSG_WARNING,
	MSG_ERROR,
};

/* Curses must have been started. */
struct screen *screen_new(const struct screen_settings *settings, const struct subject_ops *ops,
			  void *state);
void screen_free(struct screen *screen);

/* The screen takes ownership of the view. A pushed view covers the current tab until Esc. */
void screen_add_tab(struct screen *screen, struct view view);
void screen_push(struct screen *screen, struct view view);

/* Frees the view that was pushed last on the current tab. */
void screen_pop(struct screen *screen);

/* Returns the visible view, or NULL if the terminal is too small or auxtop is in the background. */
const struct view_ops *screen_visible(const struct screen *screen);

/* Shows COUNT, a number of unread items, beside the name of the tab that has these OPS. */
void screen_set_badge(struct screen *screen, const struct view_ops *ops, size_t count);

/* Shows a message for a while. A notice does not replace a warning that has just appeared. */
void screen_message(struct screen *screen, enum severity severity, const char *format, ...)
	PRINTF_LIKE(3, 4);
void screen_error(struct screen *screen, const struct error *err);

void screen_ask(struct screen *screen, const struct question *question);

/* Returns the monotonic time of the current event or frame. */
uint64_t screen_now(const struct screen *screen);

/* Requests a new frame. If called while drawing, another frame follows immediately. */
void screen_redraw(struct screen *screen);

/* These set a deadline, or an fd to poll, for the next wait only. */
void screen_wake_at(struct screen *screen, uint64_t time_ns);
void screen_wake_on(struct screen *screen, int fd);

/* The two steps of the main loop, without the wait: handle an event, then update and draw. */
void screen_handle(struct screen *screen, const struct terminal_event *event);
void screen_refresh(struct screen *screen, uint64_t now_ns);

/* Runs until the user quits, the terminal hangs up, or STOPPING_FD is readable. */
void screen_run(struct screen *screen, struct terminal *terminal, int stopping_fd);

#endif
