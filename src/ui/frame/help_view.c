#include "ui/frame/help_view.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/text.h"
#include "ui/widgets/list.h"

enum {
	TERM_WIDTH = 16,
	PANE_WIDTH = 64,
	RECORDING_SCOPES = SCOPE_RECORDING | SCOPE_LIVE | SCOPE_BUFFER | SCOPE_TRIGGERS |
			   SCOPE_FUNCTION_PICKER | SCOPE_LOG,
	BROWSER_SCOPES = 2 * SCOPE_BROWSER - SCOPE_OVERVIEW,
};

/* A section title has no term. A blank row has neither term nor text. */
struct help_row {
	struct figure term;
	const char *text;
};

struct help_view {
	struct help_row *rows;
	size_t count;
	struct list list;
};

static const struct help_row words[] = {
	{ { "" }, "Terms" },
	{ { "buffer" }, "Kernel trace memory of one CPU or thread" },
	{ { "fill" }, "The part of a buffer not yet saved" },
	{ { "wrapped" }, "How often the trace passed the buffer's end" },
	{ { "holds" }, "How far back in time a snapshot would go" },
	{ { "lost" }, "Trace that can no longer be saved" },
	{ { "flags" }, "Problems reported by the kernel or driver" },
	{ { "≥" }, "At least: the exact value is not known" },
	{ { "ring" }, "The folder of snapshot files" },
};

static void add_row(struct help_view *view, struct help_row row)
{
	if (!row.term.text[0] && view->count)
		(void)ARRAY_ADD(view->rows, view->count);
	*ARRAY_ADD(view->rows, view->count) = row;
}

static void draw_row(const struct help_row *row, struct pen pen)
{
	struct pen term;

	if (!row->text)
		return;
	if (!row->term.text[0]) {
		pen_text(&pen, STYLE_ACCENT, row->text);
		return;
	}
	term = pen_take(&pen, TERM_WIDTH);
	pen_format(&term, STYLE_STRONG, "  %s", row->term.text);
	pen_text(&pen, STYLE_PLAIN, row->text);
}

/* Returns the end of the last whole section that fits in ROWS rows from FIRST, or FIRST. */
static size_t pane_end(const struct help_view *view, size_t first, int rows)
{
	size_t end = min_u64(first + (size_t)rows, view->count);

	while (end > first && end < view->count && view->rows[end].text)
		end--;
	return end;
}

/* Returns the fewest rows in which the sections fit side by side, or 0 if BOX is too small. */
static int pane_rows(const struct help_view *view, const struct box *box)
{
	for (int rows = 1; rows <= box->rows; rows++) {
		size_t at = 0;

		for (int pane = 0; pane < box->width / PANE_WIDTH && at < view->count; pane++)
			at = pane_end(view, at, rows) + 1;
		if (at >= view->count)
			return rows;
	}
	return 0;
}

static void draw(void *state, struct box box)
{
	struct help_view *view = state;
	struct pen heading = box_next_row(&box);
	int rows = pane_rows(view, &box);

	list_fit(&view->list, view->count, rows ? (int)view->count : box.rows, 1);
	pen_highlight(&heading, STYLE_HEADING);
	list_draw_position(&view->list, &heading);
	pen_text(&heading, STYLE_HEADING, " HELP   details: man auxtop");
	for (size_t at = view->list.first; at < list_end(&view->list); at++) {
		struct box pane = box_take_left(&box, rows ? PANE_WIDTH : box.width);
		size_t end = rows ? pane_end(view, at, rows) : list_end(&view->list);

		for (; at < end; at++)
			draw_row(&view->rows[at], box_next_row(&pane));
	}
}

static bool act(void *state, struct intent intent)
{
	struct help_view *view = state;

	return list_move(&view->list, intent);
}

static void release(void *state)
{
	struct help_view *view = state;

	free(view->rows);
	free(view);
}

static void add_keys(struct help_view *view, unsigned scopes)
{
	unsigned section = 0;

	for (const struct binding *binding = bindings; binding->action; binding++) {
		if (!binding->help || !(binding->scope & scopes))
			continue;
		if (binding->scope != section)
			add_row(view, (struct help_row){ .text = scope_title(binding->scope) });
		section = binding->scope;
		add_row(view, (struct help_row){ binding_keys(binding), binding->help });
	}
}

struct view help_view_new(unsigned scopes)
{
	static const struct view_ops ops = {
		.name = "Help", .scope = SCOPE_HELP, .draw = draw, .act = act, .free = release
	};
	struct help_view *view = must_alloc(1, sizeof(*view));

	view->list.no_selection = true;
	if (scopes & SCOPE_BROWSER) {
		add_keys(view, scopes & BROWSER_SCOPES);
		add_keys(view, ~scopes & BROWSER_SCOPES);
		add_keys(view, scopes & (SCOPE_RECORDING | SCOPE_ANY));
		return (struct view){ &ops, view };
	}
	add_keys(view,
		 ~(unsigned)(BROWSER_SCOPES | (scopes & SCOPE_RECORDING ? 0 : RECORDING_SCOPES)));
	for (size_t i = 0; i < COUNT_OF(words); i++)
		add_row(view, words[i]);
	return (struct view){ &ops, view };
}
