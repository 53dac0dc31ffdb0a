/* The Timeline page: each thread's nested calls over time. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "ui/browser/pages.h"
#include "ui/browser/timeline_drawing.h"

enum {
	MAX_CALL_TO_TRACE = 8,
	DETAIL_MARGIN = 2, /* in visible periods, on each side */
};

static bool covers(struct period outer, struct period inner)
{
	return outer.from_ns <= inner.from_ns && inner.to_ns <= outer.to_ns;
}

static void go_to_start(struct timeline_page *page, const struct timeline *timeline)
{
	if (period_length(page->place.period) && !timeline->untimed)
		cursor_to_place(&page->cursor, timeline, &page->place, NULL);
	else if (timeline->thread_count)
		cursor_to_trigger(&page->cursor, timeline, page->summary);
	page->jumped = true;
}

/*
 * Returns the highest-resolution timeline that covers the visible period. If it is too coarse for
 * the zoom level, starts building a finer one.
 */
static const struct timeline *best_timeline(struct timeline_page *page)
{
	struct period visible = page->cursor.visible;
	uint64_t margin = DETAIL_MARGIN * period_length(visible);
	struct period wanted = { sub_sat(visible.from_ns, margin), visible.to_ns + margin };
	const struct timeline *timeline;

	if (page->pending && !covers(page->pending_period, visible))
		job_drop(&page->pending);
	if (page->pending && browser_await(page->browser, &page->pending, NULL)) {
		job_drop(&page->detail);
		page->detail = page->pending;
		page->pending = NULL;
		/* The coarser timeline may have merged the slow call with its neighbours. */
		if (page->at_start)
			go_to_start(page, job_result(page->detail));
	}
	timeline = job_result(page->detail);
	if (!timeline || !covers(timeline->asked, visible))
		timeline = page->whole;
	if (!page->pending && !timeline->window_only && timeline->grain_ns > cell_length(page) &&
	    period_length(wanted) < period_overlap(timeline->asked, page->whole->period) / 2) {
		page->pending = analysis_timeline(page->browser->analysis.opening,
						  &(struct timeline_request){ wanted, false });
		page->pending_period = wanted;
		screen_redraw(page->browser->screen);
	}
	return timeline;
}

static void go_to_longest(struct timeline_page *page, const struct function *function)
{
	const struct call_place *longest = timeline_longest(page->whole, function);

	if (longest)
		cursor_fit(&page->cursor, longest);
	else
		screen_message(page->browser->screen, MSG_NOTICE, "the timeline has no call of %s",
			       function_label(function));
}

static void set_bounds(struct timeline_page *page)
{
	const struct summary *summary = page->summary;
	struct period period = page->whole->period;
	uint64_t began_ns = sub_sat(summary->time_ns, summary->call_ns);

	if (page->whole->window_only)
		period = browser_decoding(page->browser, NULL)->machine.coverage.period;
	/* Extend the axis to the start of a slow call, unless that leaves the trace no room. */
	if (summary->call_ns != UNKNOWN && !page->whole->untimed &&
	    sub_sat(period.from_ns, began_ns) / MAX_CALL_TO_TRACE <= period_length(period))
		period.from_ns = min_u64(period.from_ns, began_ns);
	page->axis = time_axis_over(period, summary->time_ns, page->whole->untimed);
	page->cursor.bounds = page->axis.period;
}

static void open_page(struct timeline_page *page)
{
	page->opened = true;
	page->at_start = !page->function;
	set_bounds(page);
	go_to_start(page, page->whole);
	if (page->function)
		go_to_longest(page, page->function);
}

/* Carries the cursor over from the timeline of the slow call to the whole one. */
static void widen_page(struct timeline_page *page)
{
	set_bounds(page);
	for (size_t i = 0; i < page->history_count; i++)
		page->history[i].bounds = page->cursor.bounds;
	if (page->at_start)
		go_to_start(page, page->whole);
	else if (page->selected)
		cursor_find_level(&page->cursor, page->whole, page->selected);
}

static int32_t stalled_tid(const struct timeline_page *page)
{
	const struct stall *stall = browser_stall(page->browser);

	if (page->summary->call_ns != UNKNOWN)
		return page->summary->trigger_tid;
	return stall && period_length(page->place.period) ? stall->tid : -1;
}

static void layout_rows(struct timeline_page *page)
{
	struct timeline_rows *rows = &page->rows;

	page->shown = best_timeline(page);
	page->stalled_tid = stalled_tid(page);
	free(rows->items);
	*rows = timeline_rows(page->shown, &page->cursor, page->stalled_tid);
	if (rows->current == rows->count && rows->count) {
		const struct timeline_row *row = &rows->items[1];

		page->cursor.tid = row->thread->thread.tid;
		page->cursor.level = row->level;
		free(rows->items);
		*rows = timeline_rows(page->shown, &page->cursor, page->stalled_tid);
	}
	page->selected = rows->count
				 ? cursor_slice(&page->cursor, rows->items[rows->current].span_row)
				 : NULL;
}

/* Saves BEFORE for Esc and returns true, if the visible period has changed. */
static bool remember(struct timeline_page *page, const struct timeline_cursor *before)
{
	if (memcmp(&before->visible, &page->cursor.visible, sizeof(before->visible)) == 0)
		return false;
	*ARRAY_ADD(page->history, page->history_count) = *before;
	return true;
}

static void go_deeper(struct timeline_page *page)
{
	struct timeline_cursor before = page->cursor;
	struct browser *browser = page->browser;

	if (!page->selected)
		return;
	cursor_fit(&page->cursor,
		   &(struct call_place){ before.tid, before.level, page->selected->period });
	if (!remember(page, &before) && browser->function)
		browser_push(browser, code_page_new(browser, browser->function, UNKNOWN));
}

static void pick(struct timeline_page *page, size_t value)
{
	const struct timeline_row *row = &page->rows.items[value >> CELL_BITS];
	int cell = (int)(value % (1 << CELL_BITS));
	struct period period = time_axis_period(&page->axis, cell);
	const struct slice *slice = span_row_occupant(row->span_row, period).slice;

	if (!slice || slice == page->selected) {
		go_deeper(page);
		return;
	}
	page->cursor.tid = row->thread->thread.tid;
	page->cursor.level = row->level;
	page->cursor.time_ns = max_u64(period.from_ns, slice->period.from_ns);
}

/* Returns the wait that is selected, or else the longest one during the selected call. */
static const struct slice *wait_at_cursor(const struct timeline_page *page)
{
	if (!page->selected || !page->selected->function)
		return page->selected;
	return span_row_occupant(page->rows.items[page->rows.current].thread->span_rows,
				 period_within(page->selected->period, page->cursor.visible))
		.slice;
}

/* Selects what the waker did for most of the wait, which may be a wait of its own. */
static void go_to_waker(struct timeline_page *page)
{
	const struct slice *slice = wait_at_cursor(page);
	const struct wait *wait = timeline_wait(page->shown, slice);
	struct timeline_cursor before = page->cursor;
	struct screen *screen = page->browser->screen;

	if (!slice) {
		screen_message(screen, MSG_NOTICE, "the thread did not wait here");
	} else if (!wait || wait->waker.kind == WAKER_UNKNOWN) {
		screen_message(screen, MSG_NOTICE, "the snapshot has no wake-up for this wait");
	} else if (wait->waker.kind != WAKER_THREAD) {
		screen_message(screen, MSG_NOTICE, "%s ended this wait, not a thread",
			       waker_describe(&wait->waker).text);
	} else if (!timeline_find_thread(page->shown, wait->waker.tid)) {
		screen_message(screen, MSG_NOTICE, "%s ended this wait, but was not traced",
			       waker_describe(&wait->waker).text);
	} else {
		struct period blocked = { slice->period.from_ns,
					  wait_runnable_part(wait, slice->period).from_ns + 1 };

		cursor_to_place(&page->cursor, page->shown,
				&(struct timeline_place){ wait->waker.tid, slice->period, blocked,
							  NULL, false },
				NULL);
		*ARRAY_ADD(page->history, page->history_count) = before;
		page->jumped = true;
	}
}

/* Handles the jumps that Esc can undo. */
static bool jump(struct timeline_page *page, struct intent intent)
{
	struct timeline_cursor *cursor = &page->cursor, before = *cursor;
	struct browser *browser = page->browser;
	uint64_t from_ns = page->selected ? page->selected->period.from_ns : cursor->time_ns;

	if (page->whole->window_only &&
	    (intent.action == ACTION_LONGEST || intent.action == ACTION_NEXT_MATCH ||
	     intent.action == ACTION_PREVIOUS_MATCH)) {
		page->deferred = intent;
		if (page->awaits_rest)
			screen_message(browser->screen, MSG_NOTICE,
				       "waiting for the whole timeline");
	} else if (intent.action == ACTION_SHOW_ALL) {
		cursor_zoom(cursor, period_length(cursor->bounds));
	} else if (intent.action == ACTION_SHOW_TRIGGER) {
		page->place.period = (struct period){ 0 };
		go_to_start(page, page->whole);
	} else if (intent.action == ACTION_LONGEST && browser->function) {
		go_to_longest(page, browser->function);
	} else if (intent.action == ACTION_NEXT_MATCH || intent.action == ACTION_PREVIOUS_MATCH) {
		if (!cursor_find(cursor, page->whole, browser->needle, from_ns - intent.value,
				 intent.action == ACTION_NEXT_MATCH))
			browser_report_no_match(browser);
		if (!intent.value)
			return true;
	} else {
		return false;
	}
	page->jumped |= remember(page, &before);
	return true;
}

/*
 * The whole timeline of a large trace joins the short calls that the slow call's own timeline has
 * apart. So the page stays with that one until the user needs more.
 */
static bool keeps_window(const struct timeline_page *page, const struct timeline *whole, int width)
{
	const struct timeline *window = browser_window(page->browser);

	if (!window || page->function || page->deferred.action ||
	    whole->grain_ns <= period_length(window->asked) / (uint64_t)max_int(width, 1))
		return false;
	return !page->opened ||
	       (page->whole == window && covers(window->asked, page->cursor.visible));
}

static void draw(void *state, struct box box)
{
	struct timeline_page *page = state;
	struct browser *browser = page->browser;
	bool was_window = page->opened && page->whole->window_only;
	const struct timeline *timeline = page->function ? browser_timeline(browser, &box)
							 : browser_timeline_so_far(browser, &box);

	if (!timeline)
		return;
	page->awaits_rest = timeline->window_only;
	page->whole = keeps_window(page, timeline, box.width) ? browser_window(browser) : timeline;
	if (!page->whole->thread_count || !period_length(page->whole->period)) {
		if (browser_sums(browser, &box))
			browser_draw_empty(browser, box, "The trace has no calls.",
					   "See the Overview for the reason.");
		return;
	}
	page->summary = &browser_loaded(browser, NULL)->snapshot->summary;
	if (!page->opened)
		open_page(page);
	else if (was_window && !page->whole->window_only)
		widen_page(page);
	page->axis.period = page->cursor.visible;
	page->axis.width = box.width;
	layout_rows(page);
	timeline_page_draw(page, box);
	browser->function = page->selected ? page->selected->function : NULL;
	if (page->deferred.action && !page->whole->window_only) {
		(void)jump(page, page->deferred);
		page->deferred.action = ACTION_NONE;
		screen_redraw(browser->screen);
	}
}

static bool move(struct timeline_page *page, enum action action)
{
	struct timeline_rows rows = page->rows;
	bool down = action == ACTION_DOWN || action == ACTION_PAGE_DOWN || action == ACTION_LAST;
	size_t steps = action == ACTION_UP || action == ACTION_DOWN      ? 1
		       : action == ACTION_FIRST || action == ACTION_LAST ? rows.count
									 : page->list.rows;

	if (action < ACTION_UP || action > ACTION_LAST || !rows.count)
		return false;
	if (action == ACTION_LEFT || action == ACTION_RIGHT) {
		cursor_step(&page->cursor, rows.items[rows.current].span_row,
			    action == ACTION_RIGHT, cell_length(page));
		return true;
	}
	while (steps-- && cursor_change_row(&page->cursor, &rows, down))
		continue;
	return true;
}

static bool act(void *state, struct intent intent)
{
	struct timeline_page *page = state;
	struct timeline_cursor *cursor = &page->cursor;
	uint64_t length = period_length(cursor->visible);

	page->at_start = intent.action == ACTION_SHOW_TRIGGER;
	page->deferred.action = ACTION_NONE;
	if (intent.action == ACTION_ZOOM_IN || intent.action == ACTION_ZOOM_OUT) {
		if (page->selected)
			cursor->time_ns =
				min_u64(max_u64(cursor->time_ns, page->selected->period.from_ns),
					page->selected->period.to_ns - 1);
		cursor_zoom(cursor, intent.action == ACTION_ZOOM_IN ? length / 2 : 2 * length);
	} else if (intent.action == ACTION_PAN_LEFT || intent.action == ACTION_PAN_RIGHT) {
		cursor_pan(cursor, intent.action == ACTION_PAN_RIGHT);
	} else if (intent.action == ACTION_OPEN) {
		go_deeper(page);
	} else if (intent.action == ACTION_PICK_ITEM) {
		pick(page, intent.value);
	} else if (intent.action == ACTION_BACK && page->history_count) {
		*cursor = page->history[--page->history_count];
		page->jumped = true;
	} else if (intent.action == ACTION_WAKER) {
		go_to_waker(page);
	} else {
		return jump(page, intent) || move(page, intent.action);
	}
	return true;
}

static void release(void *state)
{
	struct timeline_page *page = state;

	job_drop(&page->pending);
	job_drop(&page->detail);
	free(page->rows.items);
	free(page->history);
	free(page);
}

struct view timeline_page_new(struct browser *browser, const struct function *function)
{
	static const struct view_ops ops = { .name = "Timeline",
					     .scope = SCOPE_TIMELINE | SCOPE_FUNCTION,
					     .draw = draw,
					     .act = act,
					     .free = release };
	struct timeline_page *page = must_alloc(1, sizeof(*page));

	page->browser = browser;
	page->function = function;
	return (struct view){ &ops, page };
}

struct view timeline_page_at(struct browser *browser, const struct timeline_place *place)
{
	struct view view = timeline_page_new(browser, NULL);

	((struct timeline_page *)view.state)->place = *place;
	return view;
}
