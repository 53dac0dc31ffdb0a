#include "ui/live/live_view.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/snapshots_view.h"
#include "ui/live/advice.h"
#include "ui/live/buffer_view.h"
#include "ui/live/gauges.h"
#include "ui/live/heat_map.h"

enum {
	MAX_FOR_TABLE = 64, /* with more buffers that do not fit, start as a heat map */
	PANE_WIDTH = 80,
	PANE_GAP = 2,
	TABLE_EXTRA_ROWS = 3, /* heading, total and advice */
	ROOMY_ROWS = 16,
};

enum layout {
	LAYOUT_UNDECIDED,
	LAYOUT_TABLE,
	LAYOUT_MAP,
};

struct ranked {
	uint64_t key;
	size_t reading;
};

struct live_view {
	struct live *live;
	enum layout layout;
	enum measure order;
	bool reversed;
	bool hide_idle;
	struct list list; /* its items are those of SORTED */
	struct list below_map;
	struct ranked *sorted;
	size_t sorted_count;
};

/* Sorts the buffer that most needs attention first, and buffers with no value last. */
static uint64_t sort_key(const struct live_view *view, const struct reading *reading, size_t index)
{
	uint64_t value =
		view->order == MEASURE_NUMBER ? index + 1 : measure_of(reading, view->order);
	bool rising = view->order == MEASURE_NUMBER || view->order == MEASURE_HOLDS;

	if (value == UNKNOWN || (!value && rising))
		return UNKNOWN;
	return rising != view->reversed ? value : UNKNOWN - 1 - value;
}

static int compare_ranked(const void *a, const void *b)
{
	const struct ranked *first = a, *second = b;
	int order = compare_u64(first->key, second->key);

	return order ? order : compare_u64(first->reading, second->reading);
}

static bool is_idle(const struct reading *reading)
{
	return reading->state == BUFFER_IDLE || reading->state == BUFFER_OFFLINE ||
	       reading->state == BUFFER_ENDED;
}

/* Filters and sorts the buffers. The heat map always shows all of them, in their original order. */
static void arrange(struct live_view *view)
{
	const struct status *status = &view->live->status;
	bool fixed = view->layout == LAYOUT_MAP;

	view->sorted = must_realloc(view->sorted, status->reading_count + 1, sizeof(*view->sorted));
	view->sorted_count = 0;
	for (size_t i = 0; i < status->reading_count; i++) {
		const struct reading *reading = &status->readings[i];

		if (fixed || !view->hide_idle || !is_idle(reading))
			view->sorted[view->sorted_count++] =
				(struct ranked){ sort_key(view, reading, i), i };
	}
	if (!fixed && (view->order != MEASURE_NUMBER || view->reversed))
		qsort(view->sorted, view->sorted_count, sizeof(*view->sorted), compare_ranked);
}

static int panes_for(const struct box *box, size_t count, int rows)
{
	int max = (box->width + PANE_GAP) / (PANE_WIDTH + PANE_GAP);
	int needed = (int)(sub_sat(count, 1) / (size_t)max_int(rows, 1)) + 1;

	return max_int(min_int(max, needed), 1);
}

/* Draws a heading, up to ROWS rows and the total, in side-by-side panes if needed and possible. */
static void draw_table(struct live_view *view, struct list *list, struct box *box, int rows)
{
	const struct status *status = &view->live->status;
	int panes = panes_for(box, view->sorted_count, rows);
	int width = (box->width + PANE_GAP) / panes - PANE_GAP;
	bool is_table = view->layout == LAYOUT_TABLE;
	struct box block;

	list_fit(list, view->sorted_count, rows, panes);
	rows = (int)((list_end(list) - list->first + list->across - 1) / list->across);
	block = box_take_top(box, 1 + rows + (status->reading_count > 1));
	for (size_t pane = 0; pane < list->across; pane++) {
		struct box part = box_take_left(&block, width);
		struct table table = gauges_table(status, &part);

		gauges_heading(&table, box_next_row(&part), is_table ? view->order : MEASURE_NUMBER,
			       is_table && view->reversed);
		for (size_t i = list->first + pane; i < list_end(list); i += list->across) {
			struct pen row = box_next_row(&part);

			pen_hotspot(&row, ACTION_PICK_ITEM, i);
			gauges_row(&table, row, status, &status->readings[view->sorted[i].reading],
				   i == list->selected);
		}
		if (!pane && status->reading_count > 1)
			gauges_total(&table, box_next_row(&part), status);
		box_take_left(&block, PANE_GAP);
	}
}

static void draw_footnote(const struct live_view *view, struct pen pen)
{
	const struct status *status = &view->live->status;
	size_t hidden = status->reading_count - view->sorted_count;
	char text[48];

	if (view->layout == LAYOUT_TABLE)
		list_draw_position(&view->list, &pen);
	if (view->layout == LAYOUT_TABLE && view->hide_idle) {
		text_format(text, sizeof(text), "  %zu idle hidden", hidden);
		pen_right(&pen, STYLE_FAINT, text);
	}
	pen_text(&pen, STYLE_ACCENT, advise_on_recording(status).text);
}

static enum measure shade(const struct live_view *view)
{
	return view->order == MEASURE_NUMBER ? MEASURE_FILL : view->order;
}

static void draw(void *state, struct box box)
{
	struct live_view *view = state;
	const struct status *status = &view->live->status;
	size_t count = status->reading_count;
	/* Some rows are reserved for the latest snapshots, however many buffers there are. */
	int kept = (box.rows >= ROOMY_ROWS ? box.rows / 6 + 1 : 1) + TABLE_EXTRA_ROWS;
	int rows = box.rows - kept;

	if (!view->layout && count)
		view->layout =
			count > MAX_FOR_TABLE && (int)count > rows * panes_for(&box, count, rows)
				? LAYOUT_MAP
				: LAYOUT_TABLE;
	arrange(view);
	if (view->layout == LAYOUT_MAP) {
		heat_map_draw(status, shade(view), &view->list, &box, rows - 1);
		box_take_top(&box, box.rows - kept > 3);
		view->below_map.selected = view->list.selected;
		draw_table(view, &view->below_map, &box, box.rows - kept);
	} else {
		draw_table(view, &view->list, &box, rows);
	}
	draw_footnote(view, box_next_row(&box));
	snapshots_draw_latest(view->live->catalog, box, status->queued);
}

static void open_selected(struct live_view *view)
{
	struct live *live = view->live;

	if (view->list.selected < view->sorted_count)
		screen_push(live->screen,
			    buffer_view_new(live, view->sorted[view->list.selected].reading));
}

/* Changes the layout or the filter. The selected buffer stays selected if it is still listed. */
static void rearrange(struct live_view *view, enum layout layout, bool hide_idle)
{
	size_t reading = view->list.selected < view->sorted_count
				 ? view->sorted[view->list.selected].reading
				 : 0;

	view->layout = layout;
	view->hide_idle = hide_idle;
	arrange(view);
	view->list = (struct list){ .count = view->sorted_count };
	for (size_t i = 0; i < view->sorted_count; i++) {
		if (view->sorted[i].reading == reading)
			view->list.selected = i;
	}
}

static void set_order(struct live_view *view, enum measure order, bool reversed)
{
	view->order = order;
	view->reversed = reversed;
	if (view->layout == LAYOUT_TABLE)
		view->list.selected = 0;
}

static bool act(void *state, struct intent intent)
{
	struct live_view *view = state;
	bool map = view->layout == LAYOUT_MAP;
	enum measure picked = measure_in_column(intent.value);

	arrange(view);
	if (intent.action == ACTION_OPEN ||
	    (intent.action == ACTION_PICK_ITEM && intent.value == view->list.selected))
		open_selected(view);
	else if (intent.action == ACTION_LAYOUT)
		rearrange(view, map ? LAYOUT_TABLE : LAYOUT_MAP, view->hide_idle);
	else if (intent.action == ACTION_HIDE)
		rearrange(view, LAYOUT_TABLE, map || !view->hide_idle);
	else if (intent.action == ACTION_SORT)
		set_order(view, ((map ? shade(view) : view->order) + 1) % MEASURE_COUNT, false);
	else if (intent.action == ACTION_REVERSE)
		set_order(view, view->order, !view->reversed);
	else if (intent.action == ACTION_PICK_COLUMN && picked != MEASURE_COUNT)
		set_order(view, picked, picked == view->order && !view->reversed);
	else
		return list_move(&view->list, intent);
	return true;
}

static void release(void *state)
{
	struct live_view *view = state;

	free(view->sorted);
	free(view);
}

struct view live_view_new(struct live *live)
{
	static const struct view_ops ops = { .name = "Live",
					     .scope = SCOPE_LIVE,
					     .shows_gauges = true,
					     .draw = draw,
					     .act = act,
					     .free = release };
	struct live_view *view = must_alloc(1, sizeof(*view));

	view->live = live;
	return (struct view){ &ops, view };
}
