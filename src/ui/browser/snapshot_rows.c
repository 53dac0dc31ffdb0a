#include "ui/browser/snapshot_rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/widgets/meters.h"

enum {
	COLUMN_ID,
	COLUMN_DATE,
	COLUMN_TIME,
	COLUMN_TRIGGER,
	COLUMN_CAUSE,
	COLUMN_SPAN,
	COLUMN_TRACE,
	COLUMN_FILE,
	COLUMN_LOST,
	COLUMN_PAUSE,
	COLUMN_NOTE,
	COLUMN_COUNT,
};

enum {
	WIDE = 120,
	ROOM_FOR_SPAN = 100,
	ROOM_FOR_NOTES = 80,
	NOTE_CELLS = 10,
	CAUSE_CELLS = 22,
	MEASURED_ITEMS = 100,
	OTHER_CELLS = 52, /* the width that a long trigger must leave for other columns */
};

static const struct column columns[COLUMN_COUNT] = {
	[COLUMN_ID] = { "ID", 4, 0, 0, true },
	[COLUMN_DATE] = { "DATE", 10, 0, 5, false },
	[COLUMN_TIME] = { "TIME", 12, 0, 0, false },
	[COLUMN_TRIGGER] = { "TRIGGER", 9, 40, 0, false },
	[COLUMN_CAUSE] = { "CAUSE", 0, 48, 0, false },
	[COLUMN_SPAN] = { "SPAN", 7, 0, 4, true },
	[COLUMN_TRACE] = { "TRACE", 7, 0, 0, true },
	[COLUMN_FILE] = { "FILE", 5, 0, 2, true },
	[COLUMN_LOST] = { "LOST", 7, 0, 1, true },
	[COLUMN_PAUSE] = { "PAUSED", 7, 0, 3, true },
	[COLUMN_NOTE] = { "NOTE", 7, 400, 0, false },
};

static bool has_notes(const struct catalog_contents *contents)
{
	for (size_t i = 0; i < contents->count; i++)
		if (contents->items[i].note[0])
			return true;
	return false;
}

static bool has_stalls(const struct catalog_contents *contents)
{
	for (size_t i = 0; i < contents->count; i++)
		if (contents->items[i].call_ns != UNKNOWN)
			return true;
	return false;
}

/* The cause says more than the sizes do, so on a narrow terminal they make room for it. */
static void add_cause_column(struct table *table, int width, bool notes)
{
	struct column *trigger = &table->columns[COLUMN_TRIGGER];
	struct column *note = &table->columns[COLUMN_NOTE];

	if (!notes)
		note->min = columns[COLUMN_NOTE].min;
	table->columns[COLUMN_CAUSE].min =
		min_int(CAUSE_CELLS, width / 4 + columns[COLUMN_NOTE].min - note->min);
	table->columns[COLUMN_TRACE].rank = table->columns[COLUMN_FILE].rank;
	trigger->min =
		min_int(trigger->min, max_int(width / 4 + 1, width - OTHER_CELLS - CAUSE_CELLS));
}

struct table snapshot_table(const struct catalog_contents *contents, int width, bool brief)
{
	struct table table = table_of(columns, COLUMN_COUNT);
	struct column *trigger = &table.columns[COLUMN_TRIGGER];
	char id[24];

	text_format(id, sizeof(id), " #%" PRIu64, contents->count ? contents->items[0].id : 0);
	table.columns[COLUMN_ID].min = max_int(table.columns[COLUMN_ID].min, (int)strlen(id));
	if (width < WIDE)
		table.columns[COLUMN_DATE].min = 0;
	if (width < ROOM_FOR_SPAN && brief)
		table.columns[COLUMN_SPAN].min = 0;
	if (!brief && width >= ROOM_FOR_NOTES)
		table.columns[COLUMN_NOTE].min = NOTE_CELLS;
	for (size_t i = 0; i < contents->count && i < MEASURED_ITEMS; i++)
		trigger->min = max_int(trigger->min, min_int((int)strlen(contents->items[i].cause),
							     width - OTHER_CELLS));
	if (!brief && has_stalls(contents))
		add_cause_column(&table, width, has_notes(contents));
	table_fit(&table, width);
	return table;
}

bool snapshot_table_fits_cause(const struct table *table, const struct canvas *canvas,
			       const char *cause)
{
	return canvas_width(canvas, cause) <= table->widths[COLUMN_CAUSE];
}

/* If the text does not fit, truncate the name of a slow call but keep its duration. */
static void draw_trigger(struct pen cell, const struct catalog_item *item)
{
	if (item->call_ns != UNKNOWN && canvas_width(cell.canvas, item->cause) > pen_room(&cell)) {
		pen_right(&cell, STYLE_PLAIN, figure_duration(item->call_ns).text);
		cell.end--;
	}
	pen_text(&cell, STYLE_PLAIN, item->cause);
}

static void draw_note(struct pen cell, const struct catalog_item *item, const char *role)
{
	const char *status = item->pinned ? "pinned" : item->kept_by ? "kept" : "";

	if (item->damage[0])
		status = "damaged";
	pen_text(&cell, STYLE_GOOD, role);
	pen_skip(&cell, role[0] != '\0');
	pen_text(&cell, item->damage[0] ? STYLE_BAD : STYLE_ACCENT, status);
	pen_skip(&cell, status[0] != '\0');
	pen_text(&cell, STYLE_PLAIN, item->note);
}

void snapshot_draw_row(const struct table *table, struct pen row, const struct catalog_item *item,
		       const char *cause, const char *role)
{
	bool whole = !item->lost.value && item->lost.certainty == CERTAINTY_EXACT;
	char id[24];

	text_format(id, sizeof(id), "#%" PRIu64, item->id);
	table_text(table, &row, COLUMN_ID, STYLE_STRONG, id);
	table_text(table, &row, COLUMN_DATE, STYLE_FAINT, figure_date(item->wall_ns).text);
	table_text(table, &row, COLUMN_TIME, STYLE_PLAIN, figure_time_of_day(item->wall_ns).text);
	draw_trigger(table_cell(table, &row, COLUMN_TRIGGER), item);
	table_text(table, &row, COLUMN_CAUSE, cause ? STYLE_ACCENT : STYLE_FAINT,
		   cause ? cause : "…");
	table_text(table, &row, COLUMN_SPAN, STYLE_PLAIN, figure_duration(item->span_ns).text);
	table_text(table, &row, COLUMN_TRACE, STYLE_PLAIN, format_size(item->trace_bytes).text);
	table_text(table, &row, COLUMN_FILE, STYLE_PLAIN, format_size(item->file_bytes).text);
	table_text(table, &row, COLUMN_LOST, item->lost.value ? STYLE_WARNING : STYLE_FAINT,
		   whole ? "-" : figure_tally(item->lost, format_size).text);
	table_text(table, &row, COLUMN_PAUSE, STYLE_PLAIN, figure_duration(item->pause_ns).text);
	draw_note(table_cell(table, &row, COLUMN_NOTE), item, role);
}

bool snapshots_draw_empty(const struct catalog_contents *contents, struct box box)
{
	if (contents->trouble[0])
		box_wrap(&box, STYLE_BAD, contents->trouble);
	else if (!contents->read)
		box_wrap(&box, STYLE_FAINT, "Reading the ring…");
	else if (!contents->count)
		box_wrap(&box, STYLE_FAINT, "No snapshots yet.");
	return !contents->count;
}

static const char *known_cause(const struct snapshot_order *order, const struct catalog_item *item)
{
	const char *text = causes_text(order->causes, item);

	return text ? text : "";
}

static bool item_matches(const struct catalog_item *item, const struct snapshot_order *order)
{
	const char *text = order->filter;
	char line[128];

	text_format(line, sizeof(line), "#%" PRIu64 " %s %s %s%s%s", item->id, item->trigger,
		    figure_date(item->wall_ns).text, figure_time_of_day(item->wall_ns).text,
		    item->pinned ? " pinned" : "", item->damage[0] ? " damaged" : "");
	return strcasestr(line, text) || strcasestr(item->cause, text) ||
	       strcasestr(item->note, text) || strcasestr(item->origin, text) ||
	       strcasestr(known_cause(order, item), text);
}

/*
 * Returns the value plus one, so that UNKNOWN wraps to 0 and sorts lowest. The TRIGGER column sorts
 * by the duration of the slow call.
 */
static uint64_t key_of(const struct catalog_item *item, size_t column)
{
	const uint64_t values[COLUMN_COUNT] = {
		[COLUMN_ID] = item->id,
		[COLUMN_DATE] = item->wall_ns,
		[COLUMN_TIME] = item->wall_ns,
		[COLUMN_TRIGGER] = item->call_ns,
		[COLUMN_CAUSE] = item->call_ns != UNKNOWN,
		[COLUMN_SPAN] = item->span_ns,
		[COLUMN_TRACE] = item->trace_bytes,
		[COLUMN_FILE] = item->file_bytes,
		[COLUMN_LOST] = item->lost.value,
		[COLUMN_PAUSE] = item->pause_ns,
		[COLUMN_NOTE] = 2U * item->pinned + (item->note[0] != '\0'),
	};

	return values[column] + 1;
}

static int compare_items(const void *left, const void *right, void *context)
{
	const struct catalog_item *a = *(void *const *)left, *b = *(void *const *)right;
	const struct snapshot_order *order = context;
	int result = compare_u64(key_of(b, order->column), key_of(a, order->column));

	if (!result && order->column == COLUMN_TRIGGER)
		result = strcmp(a->cause, b->cause);
	if (!result && order->column == COLUMN_CAUSE)
		result = strcmp(known_cause(order, a), known_cause(order, b));
	if (!result)
		result = compare_u64(b->id, a->id);
	return order->reversed ? -result : result;
}

const struct catalog_item **snapshots_arrange(const struct catalog_contents *contents,
					      const struct snapshot_order *order, size_t *count)
{
	const struct catalog_item **items = must_alloc(contents->count, sizeof(void *));

	*count = 0;
	for (size_t i = 0; i < contents->count; i++)
		if (!order->filter[0] || item_matches(&contents->items[i], order))
			items[(*count)++] = &contents->items[i];
	qsort_r(items, *count, sizeof(void *), compare_items, (void *)order);
	return items;
}
