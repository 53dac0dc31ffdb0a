#include "ui/live/log_view.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/widgets/meters.h"

enum {
	MARGIN = 23, /* the width of the TIME and KIND columns */
};

struct log_view {
	struct screen *screen;
	const struct journal *journal;
	char filter[128];
	bool hide_output;
	uint64_t top;    /* the number of the first visible line; 0 to follow the newest */
	struct box text; /* where the last frame put the lines */
};

struct lines {
	const struct journal_entry **entries;
	size_t count;
};

static struct lines select_lines(const struct log_view *view)
{
	struct lines lines;

	lines.entries =
		journal_select(view->journal, !view->hide_output, view->filter, &lines.count);
	return lines;
}

/* The first line of the page that ends just before END. Lines wrap, so pages differ in length. */
static size_t page_before(const struct log_view *view, const struct lines *lines, size_t end)
{
	int room = view->text.rows;
	size_t first = end;

	while (first && (room -= box_wrap_rows(&view->text, lines->entries[first - 1]->text)) >= 0)
		first--;
	return first == end ? sub_sat(end, 1) : first;
}

static size_t page_after(const struct log_view *view, const struct lines *lines, size_t first)
{
	int room = view->text.rows;
	size_t end = first;

	while (end < lines->count &&
	       (room -= box_wrap_rows(&view->text, lines->entries[end]->text)) >= 0)
		end++;
	return max_u64(end, first + 1);
}

static size_t first_visible(const struct log_view *view, const struct lines *lines)
{
	size_t last_page = page_before(view, lines, lines->count);
	size_t first = view->top ? 0 : last_page;

	while (first < last_page && lines->entries[first]->number < view->top)
		first++;
	return first;
}

static void draw_entry(const struct journal_entry *entry, struct box *margin, struct box *text)
{
	static const struct {
		const char *name;
		enum style style;
	} kinds[] = {
		[LOG_DETAIL] = { "detail", STYLE_FAINT },
		[LOG_NOTICE] = { "notice", STYLE_ACCENT },
		[LOG_SNAPSHOT] = { "snapshot", STYLE_GOOD },
		[LOG_WARNING] = { "warning", STYLE_WARNING },
		[LOG_ERROR] = { "error", STYLE_BAD },
		[LOG_OUTPUT] = { "output", STYLE_FAINT },
	};
	struct pen pen = box_pen(margin, text->y - margin->y);
	enum style style = kinds[entry->kind].style;

	pen_format(&pen, STYLE_FAINT, "%-13s", figure_time_of_day(entry->wall_ns).text);
	pen_text(&pen, style, kinds[entry->kind].name);
	box_wrap(text, log_kind_is_trouble(entry->kind) ? style : STYLE_PLAIN, entry->text);
}

static void draw_heading(const struct log_view *view, struct pen pen, size_t below)
{
	char state[256] = "";

	if (view->filter[0])
		text_format(state, sizeof(state), "  /%.40s", view->filter);
	if (view->hide_output)
		text_append(state, sizeof(state), "  output hidden");
	if (below)
		text_append(state, sizeof(state), "  %zu below", below);
	pen_highlight(&pen, STYLE_HEADING);
	pen_format(&pen, STYLE_HEADING, "%-13s%-10sMESSAGE", "TIME", "KIND");
	pen_right(&pen, STYLE_HEADING, state);
}

static void draw(void *state, struct box box)
{
	struct log_view *view = state;
	struct pen heading = box_next_row(&box);
	struct box margin = box_take_left(&box, MARGIN);
	struct lines lines = select_lines(view);
	size_t at;

	view->text = box;
	for (at = first_visible(view, &lines); at < lines.count && box.rows; at++)
		draw_entry(lines.entries[at], &margin, &box);
	if (!lines.count)
		box_wrap(&box, STYLE_FAINT,
			 view->filter[0] ? "No line matches. Esc shows all." : "The log is empty.");
	draw_heading(view, heading, lines.count - at);
	free(lines.entries);
}

static bool scroll_lines(struct log_view *view, const struct lines *lines, enum action action)
{
	size_t first = first_visible(view, lines);

	if (action == ACTION_UP || action == ACTION_DOWN)
		first = action == ACTION_UP ? sub_sat(first, 1) : first + 1;
	else if (action == ACTION_PAGE_UP)
		first = page_before(view, lines, first);
	else if (action == ACTION_PAGE_DOWN)
		first = page_after(view, lines, first);
	else if (action == ACTION_FIRST || action == ACTION_LAST)
		first = action == ACTION_FIRST ? 0 : lines->count;
	else
		return false;
	view->top =
		first < page_before(view, lines, lines->count) ? lines->entries[first]->number : 0;
	return true;
}

static bool set_filter(void *context, const char *text, struct error *err)
{
	struct log_view *view = context;

	(void)err;
	text_copy(view->filter, sizeof(view->filter), text);
	view->top = 0;
	return true;
}

static bool act(void *state, struct intent intent)
{
	struct log_view *view = state;
	struct lines lines;
	bool moved;

	if (intent.action == ACTION_SEARCH) {
		screen_ask(view->screen,
			   &(struct question){
				   .label = "Search:", .answer = set_filter, .context = view });
		return true;
	}
	if (intent.action == ACTION_BACK && view->filter[0])
		return set_filter(view, "", NULL);
	if (intent.action == ACTION_HIDE) {
		view->hide_output = !view->hide_output;
		return true;
	}
	if (!view->text.canvas)
		return false;
	lines = select_lines(view);
	moved = scroll_lines(view, &lines, intent.action);
	free(lines.entries);
	return moved;
}

const struct view_ops log_view_ops = {
	.name = "Log", .scope = SCOPE_LOG, .draw = draw, .act = act, .free = free
};

struct view log_view_new(struct screen *screen, const struct journal *journal)
{
	struct log_view *view = must_alloc(1, sizeof(*view));

	view->screen = screen;
	view->journal = journal;
	return (struct view){ &log_view_ops, view };
}
