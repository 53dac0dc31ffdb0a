/*
 * The frame around every view: tabs, each with a stack of views; the message row; the bottom bar;
 * and the loop. It knows nothing of recordings: what stands behind it is its subject.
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
	const char *name;    /* of its tab */
	unsigned scope;      /* of enum scope */
	unsigned idle_scope; /* the part of it whose keys do nothing, as last drawn */
	bool shows_gauges;
	void (*draw)(void *state, struct box box);
	/* Returns false to leave the intent to the subject, and then to the screen. */
	bool (*act)(void *state, struct intent intent);
	void (*free)(void *state);
};

struct view {
	const struct view_ops *ops;
	void *state;
};

/* What the screen is about, such as a recording. */
struct subject_ops {
	unsigned scopes; /* that hold in every view */
	/* Runs before each wait. It calls screen_touch, screen_wake_at and screen_wake_on. */
	void (*update)(void *state, uint64_t now_ns);
	/* Cuts the rows that it uses off the top of BOX. */
	void (*draw_header)(void *state, struct box *box);
	bool (*act)(void *state, struct intent intent);
	/* Adapts a hint of the bottom bar, or returns false to leave it out. */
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

/* These take the view over. A pushed one covers the current tab until Esc. */
void screen_add_tab(struct screen *screen, struct view view);
void screen_push(struct screen *screen, struct view view);

/* Frees the view that was pushed last on the current tab. */
void screen_pop(struct screen *screen);

/* The view that can be seen, or NULL if the terminal is too small or not ours. */
const struct view_ops *screen_visible(const struct screen *screen);

/* Puts a count of unseen things beside the name of the tab that has these OPS. */
void screen_set_badge(struct screen *screen, const struct view_ops *ops, size_t count);

/* Shows a message for a while. A notice does not replace a warning that has just appeared. */
void screen_message(struct screen *screen, enum severity severity, const char *format, ...)
	PRINTF_LIKE(3, 4);
void screen_error(struct screen *screen, const struct error *err);

void screen_ask(struct screen *screen, const struct question *question);

/* The monotonic time of the event or the frame at hand. */
uint64_t screen_now(const struct screen *screen);

/* Asks for a new frame; while one is being drawn, for another at once. */
void screen_redraw(struct screen *screen);

/* These end the next wait, and no later one. */
void screen_wake_at(struct screen *screen, uint64_t time_ns);
void screen_wake_on(struct screen *screen, int fd);

/* One turn of the loop, less the waiting: takes an event, then updates and draws. */
void screen_handle(struct screen *screen, const struct terminal_event *event);
void screen_refresh(struct screen *screen, uint64_t now_ns);

/* Runs until the user quits, the terminal hangs up, or STOPPING_FD is readable. */
void screen_run(struct screen *screen, struct terminal *terminal, int stopping_fd);

#endif
