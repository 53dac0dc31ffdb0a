/* The Why page: the account of a stall, as `auxtop explain` prints it, with links to the trace. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/pages.h"
#include "ui/browser/timeline_cursor.h"

enum {
	MARK_WIDTH = 2,
	AMOUNT_WIDTH = 7,
	SHARE_WIDTH = 5,
	LABEL_WIDTH = 12,
	MAX_STEP_INDENT = 8,
	MAX_SUMMARY_ROWS = 4,
	MAX_STALL_TO_PART = 8, /* a shorter part of the stall is zoomed to */
};

struct why_page {
	struct browser *browser;
	struct list list; /* of the stall's rows, and then the explanation's notes */

	/* These describe the last frame. */
	const struct explanation *explanation;
	const struct stall *stall;
};

static struct stall_row row_at(const struct why_page *page, size_t index)
{
	size_t count = page->stall->row_count;

	if (index < count)
		return page->stall->rows[index];
	return (struct stall_row){ .kind = ROW_NOTE,
				   .text = page->explanation->notes[index - count] };
}

/* The row's text starts with spaces if it is about a later step in a chain of culprits. */
static const char *text_of(const struct stall_row *row)
{
	return row->text + strspn(row->text, " ");
}

/* Returns the part of BOX in which the row's text is wrapped. */
static struct box text_box(struct box box, const struct stall_row *row)
{
	int indent = MARK_WIDTH;

	if (row->kind == ROW_CAUSE || row->kind == ROW_DETAIL)
		indent += AMOUNT_WIDTH + SHARE_WIDTH + LABEL_WIDTH;
	if (row->kind == ROW_DETAIL)
		indent += min_int((int)(text_of(row) - row->text), MAX_STEP_INDENT);
	box_take_left(&box, indent);
	return box;
}

static int height_of(const struct why_page *page, struct box box, size_t index)
{
	struct stall_row row = row_at(page, index);

	box = text_box(box, &row);
	return row.kind == ROW_BLANK ? 1 : max_int(box_wrap_rows(&box, text_of(&row)), 1);
}

/* A row can wrap over several lines, which struct list does not allow for. */
static void scroll(struct why_page *page, struct box box)
{
	struct list *list = &page->list;
	size_t top, end;
	int room = box.rows;

	list->count = page->stall->row_count + page->explanation->note_count;
	list->across = 1;
	list->selected = min_u64(list->selected, sub_sat(list->count, 1));
	for (top = list->count ? list->selected + 1 : 0; top; top--)
		if ((room -= height_of(page, box, top - 1)) < 0)
			break;
	list->first = min_u64(max_u64(list->first, top), list->selected);
	room = box.rows;
	for (end = list->first; end < list->count; end++)
		if ((room -= height_of(page, box, end)) < 0)
			break;
	list->rows = max_u64(end - list->first, 1);
}

static void draw_row(const struct why_page *page, struct box *box, size_t index)
{
	struct stall_row row = row_at(page, index);
	struct box lines = box_take_top(box, height_of(page, *box, index));
	struct box text = text_box(lines, &row);
	bool selected = index == page->list.selected;
	struct pen pen, cell;

	if (row.kind == ROW_BLANK)
		return;
	pen = list_row(&page->list, &lines, index);
	while (lines.rows) {
		struct pen more = box_next_row(&lines);

		pen_hotspot(&more, ACTION_PICK_ITEM, index);
		if (selected)
			pen_highlight(&more, STYLE_SELECTED);
	}
	if (row.kind == ROW_CAUSE) {
		pen_skip(&pen, MARK_WIDTH);
		cell = pen_take(&pen, AMOUNT_WIDTH);
		pen_right(&cell, STYLE_STRONG, row.amount.text);
		cell = pen_take(&pen, SHARE_WIDTH);
		pen_right(&cell, STYLE_PLAIN, row.share);
		pen_format(&pen, STYLE_ACCENT, "  %s", row.label);
	} else if (row.kind == ROW_DETAIL) {
		/* The mark tells a new row from the rest of a wrapped one. */
		pen_skip(&pen, text.x - pen.x - MARK_WIDTH);
		pen_text(&pen, STYLE_FAINT, "·");
	}
	box_wrap(&text,
		 selected               ? STYLE_SELECTED
		 : row.kind == ROW_NOTE ? STYLE_WARNING
					: STYLE_PLAIN,
		 text_of(&row));
}

static const struct stack *stack_of(const struct stall_row *row)
{
	return row->culprit ? row->culprit->stack : row->cause ? row->cause->stack : NULL;
}

static const struct function *function_of(const struct stall_row *row)
{
	const struct stack *own = stack_own_frame(stack_of(row));

	return row->function ? row->function : own ? own->function : NULL;
}

enum link {
	LINK_NONE,
	LINK_CAUSE,
	LINK_CULPRIT,
	LINK_CODE,
};

/* Returns where Enter leads from ROW. */
static enum link link_of(const struct stall_row *row)
{
	if (row->culprit)
		return LINK_CULPRIT;
	if (row->function && row->kind != ROW_CAUSE)
		return LINK_CODE;
	return row->cause ? LINK_CAUSE : LINK_NONE;
}

static void draw_links(const struct why_page *page, const struct stall_row *row, struct pen pen)
{
	const struct function *function = function_of(row);
	enum link link = link_of(row);

	list_draw_position(&page->list, &pen);
	if (link == LINK_CAUSE)
		pen_text(&pen, STYLE_FAINT, "Enter: its place on the timeline  ");
	else if (link == LINK_CULPRIT && row->culprit->traced)
		pen_format(&pen, STYLE_FAINT, "Enter: thread %d on the timeline  ",
			   row->culprit->tid);
	if (function)
		pen_format(&pen, STYLE_FAINT, "%s: the code of %s",
			   link == LINK_CODE ? "Enter" : "a", function_label(function));
}

static void draw_summary(const struct why_page *page, struct box *box)
{
	const struct stall *stall = page->stall;
	struct pen heading = box_next_row(box);
	struct box lines;
	char position[64];

	if (page->explanation->stall_count > 1) {
		text_format(position, sizeof(position), "  stall %zu of %zu",
			    page->browser->stall + 1, page->explanation->stall_count);
		pen_right(&heading, STYLE_ACCENT, position);
	}
	pen_text(&heading, STYLE_PLAIN, stall->heading);
	lines = box_take_top(box, min_int(box_wrap_rows(box, stall->summary), MAX_SUMMARY_ROWS));
	box_wrap(&lines, STYLE_STRONG, stall->summary);
	box_take_top(box, 1);
}

static void draw_no_stall(const struct why_page *page, struct box box)
{
	browser_draw_empty(page->browser, box_take_top(&box, 2), "This snapshot has no stall.", "");
	box_take_left(&box, MARK_WIDTH);
	for (size_t i = 0; i < page->explanation->note_count; i++)
		box_wrap(&box, STYLE_PLAIN, page->explanation->notes[i]);
}

static void draw(void *state, struct box box)
{
	struct why_page *page = state;
	struct browser *browser = page->browser;
	struct stall_row selected;
	struct pen footer;

	page->explanation = browser_explanation(browser, &box);
	if (!page->explanation)
		return;
	if (!page->explanation->stall_count) {
		draw_no_stall(page, box);
		return;
	}
	page->stall =
		&page->explanation
			 ->stalls[min_u64(browser->stall, page->explanation->stall_count - 1)];
	footer = footer_pen(&box);
	box_take_top(&box, box.rows > MIN_ROWS);
	draw_summary(page, &box);
	scroll(page, box);
	for (size_t i = page->list.first; i < page->list.count && box.rows; i++)
		draw_row(page, &box, i);
	selected = row_at(page, page->list.selected);
	draw_links(page, &selected, footer);
	browser->function = function_of(&selected);
}

/* NS is all the time that the row accounts for, of which the place's part is the longest piece. */
static void open_timeline(const struct why_page *page, uint64_t ns, struct timeline_place place)
{
	place.period = page->stall->period;
	if (!period_length(place.part))
		place.part = place.period;
	if ((place.is_wait ? period_length(place.part) : ns) <
	    period_length(place.period) / MAX_STALL_TO_PART)
		place.period = place.part;
	browser_push(page->browser, timeline_page_at(page->browser, &place));
}

static void open_code(const struct why_page *page, const struct stall_row *row)
{
	const struct function *function = function_of(row), *callee = NULL;
	struct trace_filter filter =
		stall_filter(page->stall, row->culprit ? row->culprit->tid : page->stall->tid);

	for (const struct stack *frame = stack_of(row); frame && frame->caller && !callee;
	     frame = frame->caller)
		if (frame->caller->function == function)
			callee = frame->function;
	browser_push(page->browser, code_page_within(page->browser, function, &filter, callee));
}

static void open_culprit(const struct why_page *page, const struct stall_row *row)
{
	const struct culprit *culprit = row->culprit;
	bool waited = culprit->kind >= CAUSE_LOCK && culprit->kind <= CAUSE_BLOCKED;

	if (!culprit->traced)
		screen_message(page->browser->screen, MSG_NOTICE, "thread %d was not traced",
			       culprit->tid);
	else
		open_timeline(page, culprit->waited_ns,
			      (struct timeline_place){ .tid = culprit->tid,
						       .part = culprit->longest,
						       .function = waited ? NULL : function_of(row),
						       .is_wait = waited });
}

static void follow(const struct why_page *page, const struct stall_row *row)
{
	switch (link_of(row)) {
	case LINK_CAUSE:
		open_timeline(page, row->cause->ns,
			      (struct timeline_place){
				      .tid = page->stall->tid,
				      .part = row->cause->longest,
				      .function = row->cause->on_cpu ? function_of(row) : NULL,
				      .is_wait = !row->cause->on_cpu });
		break;
	case LINK_CULPRIT:
		open_culprit(page, row);
		break;
	case LINK_CODE:
		open_code(page, row);
		break;
	case LINK_NONE:
		break;
	}
}

static bool row_matches(const void *context, size_t item, const char *needle)
{
	struct stall_row row = row_at(context, item);

	return row.kind != ROW_BLANK &&
	       (strcasestr(row.text, needle) || (row.label && strcasestr(row.label, needle)));
}

static bool move(struct why_page *page, struct intent intent)
{
	struct list *list = &page->list;
	size_t before = list->selected;

	if (!list_move(list, intent))
		return false;
	if (row_at(page, list->selected).kind != ROW_BLANK)
		return true;
	if (list->selected > before && list->selected + 1 < list->count)
		list->selected++;
	else
		list->selected = sub_sat(list->selected, 1);
	return true;
}

static bool act(void *state, struct intent intent)
{
	struct why_page *page = state;
	struct browser *browser = page->browser;
	struct stall_row row = row_at(page, page->list.selected);
	size_t count = page->explanation->stall_count;

	if (list_opens(&page->list, intent)) {
		follow(page, &row);
	} else if (intent.action == ACTION_CODE && function_of(&row)) {
		open_code(page, &row);
	} else if (intent.action == ACTION_LEFT || intent.action == ACTION_RIGHT) {
		if (count == 1) {
			screen_message(browser->screen, MSG_NOTICE, "this snapshot has one stall");
			return true;
		}
		browser_choose_stall(
			browser,
			(browser->stall + (intent.action == ACTION_RIGHT ? 1 : count - 1)) % count);
		page->list = (struct list){ 0 };
	} else {
		return browser_find(browser, &page->list, intent, row_matches, page) ||
		       move(page, intent);
	}
	return true;
}

struct view why_page_new(struct browser *browser)
{
	static const struct view_ops ops = { .name = "Why",
					     .scope = SCOPE_WHY | SCOPE_FUNCTION,
					     .draw = draw,
					     .act = act,
					     .free = free };
	struct why_page *page = must_alloc(1, sizeof(*page));

	page->browser = browser;
	return (struct view){ &ops, page };
}
