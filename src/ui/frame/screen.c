#include "ui/frame/screen.h"

#include <curses.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "app/saved/job.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "ui/frame/help_view.h"
#include "ui/widgets/phrases.h"

#define NOTICE_NS (4 * NS_PER_S)
#define WARNING_NS (15 * NS_PER_S)
#define WARNING_FRESH_NS (3 * NS_PER_S)
#define JOBS_TIMEOUT_NS (2 * NS_PER_S)
#define LONGEST_WAIT_NS (60 * NS_PER_S)

enum {
	MAX_MESSAGE_ROWS = 4,
	WHEEL_STEPS = 3,
	EVENTS_PER_FRAME = 256,
};

struct tab {
	struct view *views; /* the last is on top */
	size_t depth;
	size_t badge;
};

struct message {
	char text[1024];
	enum severity severity;
	uint64_t since_ns;
	bool answered; /* a key has been pressed since */
};

struct screen {
	const struct subject_ops *subject;
	void *state;
	struct canvas canvas;
	struct tab *tabs;
	size_t tab_count;
	size_t current;
	struct message message;
	struct prompt prompt;
	uint64_t now_ns;
	uint64_t wake_ns;
	int wake_fds[8];
	size_t wake_fd_count;
	bool dirty;
	bool hidden;
	bool quit;
	enum {
		SUSPEND_NOTHING,
		SUSPEND_PROCESS,
		SUSPEND_JOB
	} suspend;
};

struct screen *screen_new(const struct screen_settings *settings, const struct subject_ops *ops,
			  void *state)
{
	struct screen *screen = must_alloc(1, sizeof(*screen));

	screen->subject = ops;
	screen->state = state;
	screen->dirty = true;
	canvas_init(&screen->canvas, settings->ascii, !settings->no_color);
	return screen;
}

static void pop(struct tab *tab)
{
	struct view *view = &tab->views[--tab->depth];

	view->ops->free(view->state);
}

void screen_free(struct screen *screen)
{
	for (size_t i = 0; i < screen->tab_count; i++) {
		while (screen->tabs[i].depth)
			pop(&screen->tabs[i]);
		free(screen->tabs[i].views);
	}
	jobs_wait(JOBS_TIMEOUT_NS);
	free(screen->tabs);
	canvas_free(&screen->canvas);
	free(screen);
}

static void push(struct tab *tab, struct view view)
{
	*ARRAY_ADD(tab->views, tab->depth) = view;
}

void screen_add_tab(struct screen *screen, struct view view)
{
	push(ARRAY_ADD(screen->tabs, screen->tab_count), view);
}

void screen_push(struct screen *screen, struct view view)
{
	push(&screen->tabs[screen->current], view);
}

void screen_pop(struct screen *screen)
{
	pop(&screen->tabs[screen->current]);
}

static struct view top_view(const struct screen *screen)
{
	const struct tab *tab = &screen->tabs[screen->current];

	return tab->views[tab->depth - 1];
}

static bool is_too_small(void)
{
	return COLS < MIN_WIDTH || LINES < MIN_ROWS;
}

const struct view_ops *screen_visible(const struct screen *screen)
{
	return screen->hidden || is_too_small() ? NULL : top_view(screen).ops;
}

/* The view's own keys are disabled while the terminal is too small to show it. */
static unsigned scopes(const struct screen *screen)
{
	return SCOPE_ANY | screen->subject->scopes |
	       (is_too_small() ? 0 : top_view(screen).ops->scope);
}

void screen_set_badge(struct screen *screen, const struct view_ops *ops, size_t count)
{
	for (size_t i = 0; i < screen->tab_count; i++) {
		if (screen->tabs[i].views[0].ops == ops && screen->tabs[i].badge != count) {
			screen->tabs[i].badge = count;
			screen->dirty = true;
		}
	}
}

void screen_message(struct screen *screen, enum severity severity, const char *format, ...)
{
	struct message *message = &screen->message;
	va_list args;

	if (message->text[0] && message->severity >= MSG_WARNING && severity < MSG_WARNING &&
	    !message->answered && screen->now_ns < message->since_ns + WARNING_FRESH_NS)
		return;
	*message = (struct message){ .severity = severity, .since_ns = screen->now_ns };
	va_start(args, format);
	(void)vsnprintf(message->text, sizeof(message->text), format, args);
	va_end(args);
	screen->dirty = true;
}

void screen_error(struct screen *screen, const struct error *err)
{
	screen_message(screen, MSG_ERROR, "%s%s%s", err->cause, err->remedy[0] ? "; " : "",
		       err->remedy);
}

void screen_ask(struct screen *screen, const struct question *question)
{
	screen->message.text[0] = '\0';
	prompt_open(&screen->prompt, question);
}

uint64_t screen_now(const struct screen *screen)
{
	return screen->now_ns;
}

void screen_redraw(struct screen *screen)
{
	screen->dirty = true;
}

void screen_wake_at(struct screen *screen, uint64_t time_ns)
{
	screen->wake_ns = min_u64(screen->wake_ns, time_ns);
}

void screen_wake_on(struct screen *screen, int fd)
{
	if (screen->wake_fd_count < COUNT_OF(screen->wake_fds))
		screen->wake_fds[screen->wake_fd_count++] = fd;
}

static void draw_tabs(const struct screen *screen, struct pen *pen)
{
	if (screen->tab_count == 1)
		return;
	for (size_t i = 0; i < screen->tab_count; i++) {
		const struct tab *tab = &screen->tabs[i];
		bool current = i == screen->current;
		struct pen spot = *pen;

		pen_format(pen, current ? STYLE_HEADING : STYLE_PLAIN, current ? "[%s]" : "%s",
			   tab->views[0].ops->name);
		if (tab->badge)
			pen_format(pen, STYLE_WARNING, "(%zu)", tab->badge);
		spot.end = pen->x;
		pen_hotspot(&spot, ACTION_PICK_TAB, i);
		pen_skip(pen, 1);
	}
	pen_skip(pen, 1);
}

static void draw_hints(const struct screen *screen, struct pen pen)
{
	unsigned useful = scopes(screen) & ~top_view(screen).ops->idle_scope;
	struct phrases phrases = { 0 };

	for (const struct binding *binding = bindings; binding->action; binding++) {
		struct hint hint = binding->hint;
		struct phrase *phrase;

		if (!hint.keys || !(binding->scope & useful) ||
		    !screen->subject->hint(screen->state, binding->action, &hint))
			continue;
		phrase =
			phrases_add(&phrases, hint.rank, hint.keys, STYLE_ACCENT, "%s", hint.label);
		phrase->lead_style = STYLE_STRONG;
		phrase->right = binding->scope == SCOPE_ANY;
		phrase->click.action = binding->action;
		if (strlen(hint.keys) == 2)
			phrase->second_click.action = binding[1].action;
	}
	phrases_draw(&phrases, pen);
}

static void draw_bar(const struct screen *screen, struct pen pen)
{
	const struct prompt *prompt = &screen->prompt;
	struct phrases phrases = { 0 };

	if (!prompt->open) {
		draw_tabs(screen, &pen);
		draw_hints(screen, pen);
		return;
	}
	phrases_add(&phrases, 1, prompt->yes_or_no ? "y" : "Enter", STYLE_ACCENT, "%s",
		    prompt->yes_or_no ? "yes" : "accept")
		->lead_style = STYLE_STRONG;
	phrases_add(&phrases, 1, prompt->yes_or_no ? "any other key" : "Esc", STYLE_ACCENT, "%s",
		    prompt->yes_or_no ? "no" : "cancel")
		->lead_style = STYLE_STRONG;
	phrases_add(&phrases, 0, "", STYLE_FAINT, "%s", prompt->tip)->right = true;
	phrases_draw(&phrases, pen);
}

/* One row is always reserved, so that a short message does not shift the layout. */
static void draw_message(const struct screen *screen, struct box *box)
{
	static const enum style styles[] = { STYLE_PLAIN, STYLE_GOOD, STYLE_WARNING, STYLE_BAD };
	const struct message *message = &screen->message;
	char text[sizeof(message->text) + 2];
	struct box rows;

	if (!message->text[0] && screen->prompt.open)
		return;
	text_format(text, sizeof(text), "%s%s",
		    message->text[0] && message->severity >= MSG_WARNING ? "! " : "",
		    message->text);
	rows = box_take_bottom(box, min_int(box_wrap_rows(box, text), MAX_MESSAGE_ROWS));
	box_wrap(&rows, styles[message->severity], text);
}

static void draw_too_small(struct box box)
{
	char text[128];

	text_format(text, sizeof(text), "Terminal too small: %dx%d. auxtop needs %dx%d. q quits.",
		    box.width, box.rows, MIN_WIDTH, MIN_ROWS);
	box_take_top(&box, (box.rows - box_wrap_rows(&box, text)) / 2);
	box_wrap(&box, STYLE_STRONG, text);
}

/*
 * Draws the frame into curses' window without sending it to the terminal. Returns the cursor
 * position, whose canvas is NULL if the cursor is hidden.
 */
static struct pen lay_out(struct screen *screen)
{
	struct box box = canvas_begin(&screen->canvas);
	struct view view = top_view(screen);
	struct box foot;
	struct pen cursor = { 0 };

	if (is_too_small()) {
		screen->prompt.open = false;
		draw_message(screen,
			     &(struct box){ &screen->canvas, box.rows / 2 + 2, 0,
					    max_int((box.rows + 1) / 2 - 2, 0), box.width });
		draw_too_small(box);
		return cursor;
	}
	foot = box_take_bottom(&box, screen->prompt.open ? 2 : 1);
	if (screen->prompt.open)
		cursor = prompt_draw(&screen->prompt, box_next_row(&foot));
	draw_message(screen, &box);
	screen->subject->draw_header(screen->state, &box);
	view.ops->draw(view.state, box);
	draw_bar(screen, box_next_row(&foot));
	return cursor;
}

static bool close_help(struct screen *screen)
{
	if (top_view(screen).ops->scope != SCOPE_HELP)
		return false;
	screen_pop(screen);
	return true;
}

static void go_to_tab(struct screen *screen, size_t tab)
{
	close_help(screen);
	screen->current = tab % screen->tab_count;
}

static void act_on_frame(struct screen *screen, struct intent intent)
{
	struct tab *tab = &screen->tabs[screen->current];

	switch (intent.action) {
	case ACTION_NEXT_TAB:
		go_to_tab(screen, screen->current + 1);
		break;
	case ACTION_PREVIOUS_TAB:
		go_to_tab(screen, screen->current + screen->tab_count - 1);
		break;
	case ACTION_PICK_TAB:
		go_to_tab(screen, intent.value);
		break;
	case ACTION_BACK:
		if (tab->depth > 1)
			pop(tab);
		else
			screen->message.text[0] = '\0';
		break;
	case ACTION_HELP:
		if (!close_help(screen))
			push(tab, help_view_new(scopes(screen)));
		break;
	case ACTION_REDRAW:
		clearok(curscr, true);
		break;
	case ACTION_SUSPEND:
		screen->suspend = SUSPEND_JOB;
		break;
	case ACTION_QUIT:
		screen->quit = true;
		break;
	default:
		break;
	}
}

/* Browser pages update their selection while drawing, so lay them out again after each key. */
static void sync_layout(struct screen *screen)
{
	if (top_view(screen).ops->scope & SCOPE_BROWSER)
		(void)lay_out(screen);
}

static void act(struct screen *screen, struct intent intent)
{
	struct view view = top_view(screen);

	if (intent.action && !view.ops->act(view.state, intent) &&
	    !(screen->subject->act && screen->subject->act(screen->state, intent)))
		act_on_frame(screen, intent);
	sync_layout(screen);
}

static void handle_key(struct screen *screen, int key)
{
	enum action action = key_action(key, scopes(screen));
	struct error err;

	screen->message.answered = true;
	if (!screen->prompt.open || action == ACTION_SUSPEND || action == ACTION_REDRAW) {
		act(screen, (struct intent){ action, 0 });
		return;
	}
	if (key == '\n' || key == ESCAPE_KEY)
		screen->message.text[0] = '\0';
	if (!prompt_key(&screen->prompt, key, &err))
		screen_error(screen, &err);
	sync_layout(screen);
}

void screen_handle(struct screen *screen, const struct terminal_event *event)
{
	screen->dirty = true;
	if (event->kind == TERMINAL_KEY)
		handle_key(screen, event->key);
	else if (event->kind == TERMINAL_SUSPEND)
		screen->suspend = SUSPEND_PROCESS;
	else if (event->kind == TERMINAL_HANGUP)
		screen->quit = true;
	else if (event->kind == TERMINAL_CLICK && !screen->prompt.open)
		act(screen, canvas_click(&screen->canvas, event->y, event->x));
	for (int i = 0; event->kind == TERMINAL_WHEEL && !screen->prompt.open && i < WHEEL_STEPS;
	     i++)
		handle_key(screen, event->key);
}

static void expire_message(struct screen *screen)
{
	struct message *message = &screen->message;
	uint64_t end_ns =
		message->since_ns + (message->severity >= MSG_WARNING ? WARNING_NS : NOTICE_NS);

	if (!message->text[0])
		return;
	if (screen->now_ns < end_ns) {
		screen_wake_at(screen, end_ns);
		return;
	}
	message->text[0] = '\0';
	screen->dirty = true;
}

void screen_refresh(struct screen *screen, uint64_t now_ns)
{
	screen->now_ns = now_ns;
	screen->wake_ns = now_ns + LONGEST_WAIT_NS;
	screen->wake_fd_count = 0;
	screen->subject->update(screen->state, now_ns);
	expire_message(screen);
	screen->dirty |= jobs_have_news();
	screen_wake_on(screen, jobs_wakeup_fd());
	if (screen->dirty && !screen->hidden) {
		struct pen cursor;

		screen->dirty = false;
		cursor = lay_out(screen);
		canvas_end(cursor.canvas ? &cursor : NULL);
		if (screen->dirty)
			screen_wake_at(screen, now_ns);
	}
}

static void suspend(struct screen *screen, struct terminal *terminal)
{
	terminal_leave(terminal);
	if (screen->subject->suspend)
		screen->subject->suspend(screen->state, true);
	terminal_stop_process(screen->suspend == SUSPEND_JOB);
	if (screen->subject->suspend)
		screen->subject->suspend(screen->state, false);
	screen->suspend = SUSPEND_NOTHING;
}

/* Returns true if all pending events were handled. */
static bool handle_events(struct screen *screen, struct terminal *terminal)
{
	for (int i = 0; i < EVENTS_PER_FRAME && !screen->quit; i++) {
		struct terminal_event event = terminal_next(terminal);
		const struct view_ops *before = top_view(screen).ops;

		if (!event.kind)
			return true;
		screen_handle(screen, &event);
		if (screen->suspend)
			suspend(screen, terminal);
		/* A new view gets its size when it is drawn, and the next key may need that. */
		if (top_view(screen).ops != before)
			break;
	}
	return false;
}

void screen_run(struct screen *screen, struct terminal *terminal, int stopping_fd)
{
	struct pollfd stopping = { stopping_fd, POLLIN, 0 };
	bool drained = true;

	while (!screen->quit && poll(&stopping, 1, 0) <= 0) {
		uint64_t wait_ns;

		screen->hidden = !terminal_is_ours(terminal);
		screen_refresh(screen, clock_monotonic_ns());
		screen_wake_on(screen, stopping_fd);
		wait_ns = drained ? sub_sat(screen->wake_ns, clock_monotonic_ns()) : 0;
		terminal_wait(terminal, screen->wake_fds, screen->wake_fd_count,
			      (int)(round_up(wait_ns, NS_PER_MS) / NS_PER_MS));
		screen->now_ns = clock_monotonic_ns();
		drained = handle_events(screen, terminal);
	}
}
