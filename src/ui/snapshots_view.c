#include "ui/snapshots_view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/listing.h"
#include "ui/list.h"
#include "ui/meters.h"
#include "ui/table.h"

enum {
	COLUMN_ID,
	COLUMN_DATE,
	COLUMN_TIME,
	COLUMN_TRIGGER,
	COLUMN_SPAN,
	COLUMN_TRACE,
	COLUMN_FILE,
	COLUMN_LOST,
	COLUMN_PAUSE,
	COLUMN_NOTE,
	COLUMN_COUNT,
};

enum {
	DETAIL_ROWS = 4,
	WIDE = 120,
};

static const struct column columns[COLUMN_COUNT] = {
	[COLUMN_ID] = { "ID", 4, 0, 0, true },
	[COLUMN_DATE] = { "DATE", 10, 0, 5, false },
	[COLUMN_TIME] = { "TIME", 12, 0, 0, false },
	[COLUMN_TRIGGER] = { "TRIGGER", 9, 40, 0, false },
	[COLUMN_SPAN] = { "SPAN", 7, 0, 4, true },
	[COLUMN_TRACE] = { "TRACE", 7, 0, 0, true },
	[COLUMN_FILE] = { "FILE", 5, 0, 2, true },
	[COLUMN_LOST] = { "LOST", 7, 0, 1, true },
	[COLUMN_PAUSE] = { "PAUSED", 7, 0, 3, true },
	[COLUMN_NOTE] = { "NOTE", 7, 400, 0, false },
};

struct snapshots_view {
	struct screen *screen;
	struct catalog *catalog;
	struct list list;
	uint64_t selected_id; /* 0 to stay on the newest */
	uint64_t seen_id;     /* the one that the last frame showed as selected */
	uint64_t asked_id;    /* the one that the open question is about */
};

static struct table make_table(const struct catalog_contents *contents, int width)
{
	struct table table = table_of(columns, COLUMN_COUNT);
	char id[24];

	text_format(id, sizeof(id), " #%" PRIu64, contents->count ? contents->items[0].id : 0);
	table.columns[COLUMN_ID].least = max_int(table.columns[COLUMN_ID].least, (int)strlen(id));
	if (width < WIDE)
		table.columns[COLUMN_DATE].least = 0;
	if (width < 100)
		table.columns[COLUMN_SPAN].least = 0;
	table_fit(&table, width);
	return table;
}

static void draw_note(struct pen cell, const struct catalog_item *item)
{
	const char *status = item->pinned ? "pinned" : item->kept_by ? "kept" : "";

	if (item->damage[0])
		status = "damaged";
	pen_text(&cell, item->damage[0] ? STYLE_BAD : STYLE_ACCENT, status);
	pen_skip(&cell, status[0] != '\0');
	pen_text(&cell, STYLE_PLAIN, item->note);
}

static void draw_item(const struct table *table, struct pen row, const struct catalog_item *item)
{
	bool whole = !item->lost.value && item->lost.certainty == CERTAINTY_EXACT;
	char id[24];

	text_format(id, sizeof(id), "#%" PRIu64, item->id);
	table_text(table, &row, COLUMN_ID, STYLE_STRONG, id);
	table_text(table, &row, COLUMN_DATE, STYLE_FAINT, figure_date(item->wall_ns).text);
	table_text(table, &row, COLUMN_TIME, STYLE_PLAIN, figure_time_of_day(item->wall_ns).text);
	table_text(table, &row, COLUMN_TRIGGER, STYLE_PLAIN, item->trigger);
	table_text(table, &row, COLUMN_SPAN, STYLE_PLAIN, figure_duration(item->span_ns).text);
	table_text(table, &row, COLUMN_TRACE, STYLE_PLAIN, format_size(item->trace_bytes).text);
	table_text(table, &row, COLUMN_FILE, STYLE_PLAIN, format_size(item->file_bytes).text);
	table_text(table, &row, COLUMN_LOST, item->lost.value ? STYLE_WARNING : STYLE_FAINT,
		   whole ? "-" : figure_tally(item->lost, format_size).text);
	table_text(table, &row, COLUMN_PAUSE, STYLE_PLAIN, figure_duration(item->pause_ns).text);
	draw_note(table_cell(table, &row, COLUMN_NOTE), item);
}

/* Says why there is nothing to list. Returns false if there is something. */
static bool draw_absence(const struct catalog_contents *contents, struct box box)
{
	if (contents->trouble[0])
		box_wrap(&box, STYLE_BAD, contents->trouble);
	else if (!contents->read)
		box_wrap(&box, STYLE_FAINT, "Reading the ring…");
	else if (!contents->count)
		box_wrap(&box, STYLE_FAINT, "No snapshots yet.");
	return !contents->count;
}

void snapshots_draw_latest(const struct catalog *catalog, struct box box, bool writing)
{
	const struct catalog_contents *contents = catalog_contents(catalog);
	struct table table = make_table(contents, box.width);

	box_take_top(&box, box.rows > 4);
	if (writing && !contents->count) {
		box_wrap(&box, STYLE_FAINT, "Writing the first snapshot…");
		return;
	}
	if (draw_absence(contents, box))
		return;
	if (box.rows > 1) {
		struct pen heading = box_next_row(&box);

		for (size_t i = 0; i < COLUMN_COUNT; i++)
			table_text(&table, &heading, i, STYLE_FAINT, columns[i].title);
	}
	for (size_t i = 0; i < contents->count && box.rows; i++)
		draw_item(&table, box_next_row(&box), &contents->items[i]);
}

/* The place of ID, or of the next older one if it is gone, or else of the oldest. */
static size_t place_of(const struct catalog_contents *contents, uint64_t id)
{
	size_t low = 0, high = excess(contents->count, 1);

	while (id && low < high) {
		size_t middle = (low + high) / 2;

		if (contents->items[middle].id > id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void draw_details(const struct snapshots_view *view, struct box box,
			 const struct catalog_item *item)
{
	struct pen rule = box_next_row(&box), facts = box_next_row(&box);

	list_draw_place(&view->list, &rule);
	pen_text(&rule, STYLE_FAINT, "── ");
	pen_format(&rule, STYLE_PLAIN, "%s/%s ", catalog_path(view->catalog), item->file);
	pen_repeat(&rule, STYLE_FAINT, "─", pen_room(&rule));
	if (item->damage[0])
		pen_text(&facts, STYLE_BAD, item->damage);
	else
		pen_format(&facts, STYLE_FAINT, "%s  %s", figure_date(item->wall_ns).text,
			   item->origin);
	facts = box_next_row(&box);
	pen_format(&facts, STYLE_FAINT, "%s  spans %s", item->trigger,
		   figure_duration(item->span_ns).text);
	if (item->gap_ns && item->gap_ns != UNKNOWN)
		pen_format(&facts, STYLE_WARNING, "  after a gap of %s",
			   figure_duration(item->gap_ns).text);
	if (item->kept_by && !item->pinned)
		pen_format(&facts, STYLE_ACCENT, "  kept for #%" PRIu64, item->kept_by);
	box_wrap(&box, STYLE_PLAIN, item->note);
}

static void draw(void *state, struct box box)
{
	struct snapshots_view *view = state;
	const struct catalog_contents *contents = catalog_contents(view->catalog);
	struct table table = make_table(contents, box.width);
	struct list *list = &view->list;
	struct box details;

	table_heading(&table, box_next_row(&box), COLUMN_COUNT, "");
	view->seen_id = 0;
	if (draw_absence(contents, box))
		return;
	details = box_take_bottom(&box, DETAIL_ROWS);
	list->selected = place_of(contents, view->selected_id);
	list_fit(list, contents->count, box.rows, 1);
	view->seen_id = contents->items[list->selected].id;
	for (size_t i = list->first; i < list_end(list); i++) {
		struct pen row = box_next_row(&box);

		pen_hotspot(&row, ACTION_PICK_ITEM, i);
		if (i == list->selected)
			pen_highlight(&row, STYLE_SELECTED);
		draw_item(&table, row, &contents->items[i]);
		if (i == list->selected)
			pen_text(&row, STYLE_PLAIN, "▸");
	}
	draw_details(view, details, &contents->items[list->selected]);
}

static bool take_note(void *context, const char *text, struct error *err)
{
	struct snapshots_view *view = context;

	if (strlen(text) > MOST_NOTE_BYTES)
		return fail(err, "a note has %d bytes at most", MOST_NOTE_BYTES);
	catalog_change(view->catalog, CATALOG_NOTE, view->asked_id, text);
	return true;
}

static bool confirm_deletion(void *context, const char *text, struct error *err)
{
	struct snapshots_view *view = context;

	(void)err;
	catalog_change(view->catalog, CATALOG_DELETE, view->asked_id, text);
	return true;
}

static void change(struct snapshots_view *view, const struct catalog_item *item, enum action action)
{
	char label[96];
	struct question question = { .label = label, .context = view };

	/* The selection stays on a snapshot that is being worked on. */
	view->selected_id = view->asked_id = item->id;
	if (action == ACTION_PIN) {
		catalog_change(view->catalog, CATALOG_TOGGLE_PIN, item->id, "");
	} else if (action == ACTION_NOTE) {
		text_format(label, sizeof(label), "Note on #%" PRIu64 ":", item->id);
		question.start = item->note;
		question.answer = take_note;
		screen_ask(view->screen, &question);
	} else if (item->pinned) {
		screen_say(view->screen, TONE_WARNING,
			   "snapshot #%" PRIu64 " is pinned; p unpins it", item->id);
	} else {
		text_format(label, sizeof(label), "Delete snapshot #%" PRIu64 " for good?",
			    item->id);
		question.yes_or_no = true;
		question.answer = confirm_deletion;
		screen_ask(view->screen, &question);
	}
}

static bool act(void *state, struct intent intent)
{
	struct snapshots_view *view = state;
	const struct catalog_contents *contents = catalog_contents(view->catalog);
	struct list *list = &view->list;

	if (!contents->count || !view->seen_id)
		return false;
	list->count = contents->count;
	list->selected = place_of(contents, view->seen_id);
	if (intent.action == ACTION_PIN || intent.action == ACTION_NOTE ||
	    intent.action == ACTION_DELETE) {
		change(view, &contents->items[list->selected], intent.action);
		return true;
	}
	if (!list_move(list, intent))
		return false;
	view->seen_id = contents->items[list->selected].id;
	view->selected_id = list->selected ? view->seen_id : 0;
	return true;
}

struct view snapshots_view_new(struct screen *screen, struct catalog *catalog)
{
	static const struct view_ops ops = { "Snapshots", SCOPE_SNAPSHOTS, false, draw, act, free };
	struct snapshots_view *view = must_alloc(1, sizeof(*view));

	view->screen = screen;
	view->catalog = catalog;
	return (struct view){ &ops, view };
}
