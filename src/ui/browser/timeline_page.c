/* The Timeline page: each thread's nested calls over time. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "ui/browser/pages.h"
#include "ui/browser/timeline_threads.h"

enum {
	MAX_CALL_TO_TRACE = 8,
	CELL_BITS = 16, /* the low bits of a hotspot's value; the rest is the row */
	MIN_DENSE_LABEL = 12,
	DETAIL_MARGIN = 2, /* in visible periods, on each side */
};

struct timeline_page {
	struct browser *browser;
	const struct function *function; /* open on its longest call; may be NULL */
	struct timeline_place place;     /* or else here, unless its period is empty */
	bool opened;
	bool at_start;          /* the user has not moved since going to PLACE or to the trigger */
	bool jumped;            /* the cursor has moved far, so the rows are scrolled afresh */
	struct intent deferred; /* waits until more than the slow call has been decoded */
	struct timeline_cursor cursor;
	struct timeline_cursor *history; /* earlier cursors, which Esc restores */
	size_t history_count;
	struct job *detail;  /* a higher-resolution timeline of one period, or NULL */
	struct job *pending; /* the next DETAIL, which covers PENDING_PERIOD */
	struct period pending_period;

	/* These describe the last frame. */
	const struct timeline *whole; /* at first, it may have only the slow call's time */
	const struct timeline *shown; /* WHOLE or DETAIL */
	const struct summary *summary;
	struct time_axis axis;
	struct timeline_rows rows;
	struct list list;
	const struct slice *selected; /* or NULL */
};

static bool covers(struct period outer, struct period inner)
{
	return outer.from_ns <= inner.from_ns && inner.to_ns <= outer.to_ns;
}

static uint64_t cell_length(const struct timeline_page *page)
{
	return period_length(time_axis_period(&page->axis, 0));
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

/* The label of a wait is written into TEXT. */
static const char *slice_label(const struct timeline_page *page, const struct slice *slice,
			       struct wait_text *text)
{
	const struct wait *wait = timeline_wait(page->shown, slice);

	if (slice->function)
		return function_label(slice->function);
	*text = wait_site_describe(wait ? wait->site : NULL);
	return text->text;
}

static bool are_alike(const struct timeline_page *page, const struct slice *a,
		      const struct slice *b)
{
	const struct wait *a_wait = timeline_wait(page->shown, a);
	const struct wait *b_wait = timeline_wait(page->shown, b);

	return a->function == b->function &&
	       (a_wait ? a_wait->site : NULL) == (b_wait ? b_wait->site : NULL);
}

/* Returns the slice to draw in CELL, or NULL if many calls share it and none covers half. */
static const struct slice *owner_of_cell(const struct timeline_page *page,
					 const struct span_row *span_row, int cell,
					 struct occupant *occupant)
{
	struct period period = time_axis_period(&page->axis, cell);

	*occupant = span_row_occupant(span_row, period);
	if (!occupant->slice || occupant->count == 1 ||
	    (occupant->slice->count == 1 &&
	     (occupant->count == 2 ||
	      2 * period_overlap(occupant->slice->period, period) >= period_length(period))))
		return occupant->slice;
	return NULL;
}

static void mark_open_ends(const struct timeline_page *page, struct period period,
			   struct block *block)
{
	block->open_left = period.from_ns < page->cursor.visible.from_ns;
	block->open_right = period.to_ns > page->cursor.visible.to_ns;
}

static void draw_slice(const struct timeline_page *page, struct pen pen, const struct slice *slice)
{
	const struct wait *wait = slice->count == 1 ? timeline_wait(page->shown, slice) : NULL;
	struct period runnable = wait_runnable_part(wait, slice->period);
	int cells = (int)(period_overlap(runnable, page->cursor.visible) / cell_length(page));
	struct wait_text text;
	struct block block = {
		.label = slice_label(page, slice, &text),
		.style = slice->function ? block_style(page->browser, slice->function)
			 : wait          ? STYLE_WARNING
					 : STYLE_FAINT,
		.selected = slice == page->selected,
	};

	mark_open_ends(page, slice->period, &block);
	if (cells) {
		struct block blocked = block;

		blocked.open_right = false;
		if (cells < pen_room(&pen)) {
			block_draw(pen_take(&pen, pen_room(&pen) - cells), &blocked);
			block.open_left = block.selected = false;
		}
		block.label = RUNNABLE_NAME;
	}
	block_draw(pen, &block);
}

/*
 * Draws the cells from FROM up to TO, each of which contains several calls. They are labelled with
 * the function that has the majority, found by a Boyer-Moore vote.
 */
static void draw_dense_cells(const struct timeline_page *page, struct pen pen,
			     const struct span_row *span_row, int from, int to)
{
	const struct slice *leader = NULL;
	struct pen label = pen;
	struct wait_text text;
	int lead = 0, votes = 0;

	for (int cell = from; cell < to; cell++) {
		const struct slice *slice =
			span_row_occupant(span_row, time_axis_period(&page->axis, cell)).slice;

		leader = lead ? leader : slice;
		lead += are_alike(page, slice, leader) ? 1 : -1;
		pen_text(&pen,
			 function_matches(slice->function, page->browser->needle) ? STYLE_MATCH
										  : STYLE_FAINT,
			 "▒");
	}
	for (int cell = from; leader && cell < to; cell++)
		votes += are_alike(
			page,
			span_row_occupant(span_row, time_axis_period(&page->axis, cell)).slice,
			leader);
	pen_skip(&label, 2);
	label.end -= 2;
	if (leader && 2 * votes > to - from && pen_room(&label) >= MIN_DENSE_LABEL)
		pen_format(&label, STYLE_PLAIN, "%s%s", votes < to - from ? "mostly " : "",
			   slice_label(page, leader, &text));
}

static void draw_span_row(const struct timeline_page *page, struct pen row, size_t index)
{
	const struct span_row *span_row = page->rows.items[index].span_row;
	bool marked = index != page->rows.current;
	struct pen mark = row;

	for (int cell = 0, end; cell < page->axis.width; cell = end) {
		struct occupant first, next;
		const struct slice *slice = owner_of_cell(page, span_row, cell, &first);
		struct pen pen;

		for (end = cell + 1; end < page->axis.width; end++)
			if (owner_of_cell(page, span_row, end, &next) != slice ||
			    !next.slice != !first.slice)
				break;
		pen = pen_take(&row, end - cell);
		for (struct pen spots = pen; first.slice && pen_room(&spots); pen_skip(&spots, 1))
			pen_hotspot(&spots, ACTION_PICK_ITEM,
				    index << CELL_BITS | (size_t)(spots.x - mark.x));
		if (slice)
			draw_slice(page, pen, slice);
		else if (first.slice)
			draw_dense_cells(page, pen, span_row, cell, end);
		marked |= slice && slice == page->selected;
	}
	pen_skip(&mark, time_axis_cell(&page->axis, page->cursor.time_ns));
	if (!marked)
		pen_text(&mark, STYLE_SELECTED, "▸");
}

/* Draws the slow call as the trigger measured it, which is more exact than samples are. */
static void draw_slow_call(const struct timeline_page *page, struct pen pen)
{
	const struct summary *summary = page->summary;
	struct period call = { sub_sat(summary->time_ns, summary->call_ns), summary->time_ns };
	int from = time_axis_cell(&page->axis, call.from_ns);
	struct block block = {
		.label = summary->detail ? summary->detail : "the slow call",
		.style = STYLE_ALARM,
	};

	if (!period_overlap(call, page->cursor.visible))
		return;
	mark_open_ends(page, call, &block);
	pen_skip(&pen, from);
	block_draw(pen_take(&pen, time_axis_cell(&page->axis, call.to_ns) + 1 - from), &block);
}

static bool has_gap(const struct timeline *timeline, struct period period)
{
	for (size_t i = 0; i < timeline->occupancy_count; i++)
		if (span_row_occupant(&timeline->occupancies[i]->span_row, period).gap)
			return true;
	return false;
}

/* Returns the hole that has the most of PERIOD, or NULL. */
static const struct hole *hole_in(const struct walk_result *result, struct period period)
{
	const struct hole *best = NULL;

	for (size_t i = 0; i < result->hole_count; i++)
		if (period_overlap(result->holes[i].period, period) >
		    (best ? period_overlap(best->period, period) : 0))
			best = &result->holes[i];
	return best;
}

/*
 * Takes a row of BOX to mark the holes, the gaps, and the part of a slow call that is older than
 * the snapshot, if any of them is visible.
 */
static void draw_uncovered(const struct timeline_page *page, struct box *box)
{
	const struct walk_result *result = &page->whole->result;
	struct period before = { 0,
				 period_length(result->period) && period_length(result->call.period)
					 ? result->period.from_ns
					 : 0 };
	const struct hole *longest = hole_in(result, page->cursor.visible);
	struct pen pen, label;

	if (!longest && !period_overlap(before, page->cursor.visible) &&
	    !has_gap(page->whole, page->cursor.visible))
		return;
	pen = label = box_next_row(box);
	for (int cell = 0; cell < page->axis.width; cell++) {
		struct period period = time_axis_period(&page->axis, cell);

		if (hole_in(result, period) || period_overlap(before, period))
			pen_text(&pen, STYLE_WARNING, "░");
		else if (has_gap(page->whole, period))
			pen_text(&pen, STYLE_ALARM, "!");
		else
			pen_skip(&pen, 1);
	}
	if (longest) {
		struct coverage_text cause = hole_describe(longest);
		int from = time_axis_cell(&page->axis, longest->period.from_ns) + 1;

		pen_skip(&label, from);
		if (time_axis_cell(&page->axis, longest->period.to_ns) - from >
		    (int)strlen(cause.text) + 2)
			pen_format(&label, STYLE_WARNING, " %s ", cause.text);
	}
}

static void draw_selection(const struct timeline_page *page, struct pen pen)
{
	bool points = browser_decoding(page->browser, NULL)->content == CONTENT_OPERATIONS;
	const struct slice *slice = page->selected;
	struct wait_text text;

	if (!slice)
		return;
	if (slice->count > 1)
		pen_format(&pen, STYLE_STRONG, "%u in ", slice->count);
	else if (!slice->whole && !points)
		pen_text(&pen, STYLE_STRONG, page->whole->sampled ? "about " : "≥");
	/* A sampled operation is a point in time, and has no length. */
	pen_text(&pen, STYLE_STRONG,
		 points && slice->function && slice->count == 1
			 ? "sampled"
			 : time_axis_length(&page->axis, slice->period).text);
	pen_format(&pen, STYLE_FAINT, " at %s  %s",
		   time_axis_figure(&page->axis, slice->period.from_ns).text,
		   slice->count > 1 ? "such as " : "");
	pen_text(&pen, STYLE_STRONG,
		 slice->function || timeline_wait(page->shown, slice)
			 ? slice_label(page, slice, &text)
			 : "off the CPU");
	if (slice->function)
		pen_format(&pen, STYLE_FAINT, "  %s", object_label(slice->function));
}

static void draw_scale(const struct timeline_page *page, struct pen pen)
{
	const struct decoding *decoding = browser_decoding(page->browser, NULL);

	list_draw_position(&page->list, &pen);
	if (page->whole->sampled)
		pen_text(&pen, STYLE_WARNING, "sampled  ");
	if (page->whole->untimed)
		pen_format(&pen, STYLE_WARNING, "no timing: axis in %s  ", decoding->unit);
	if (page->whole->too_deep)
		pen_format(&pen, STYLE_WARNING, "cut at depth %d  ", MAX_LEVELS);
	if (page->whole->window_only)
		pen_text(&pen, STYLE_WARNING, "only the stall so far  ");
	pen_format(&pen, STYLE_FAINT, "showing %s of %s",
		   time_axis_length(&page->axis, page->cursor.visible).text,
		   time_axis_length(&page->axis, page->cursor.bounds).text);
	if (page->rows.current < page->rows.count)
		pen_format(&pen, STYLE_FAINT, "  %s",
			   thread_label(&page->rows.items[page->rows.current].thread->thread).text);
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
	free(rows->items);
	*rows = timeline_rows(page->shown, &page->cursor, stalled_tid(page));
	if (rows->current == rows->count && rows->count) {
		const struct timeline_row *row = &rows->items[1];

		page->cursor.tid = row->thread->thread.tid;
		page->cursor.level = row->level;
		free(rows->items);
		*rows = timeline_rows(page->shown, &page->cursor, stalled_tid(page));
	}
	page->selected = rows->count
				 ? cursor_slice(&page->cursor, rows->items[rows->current].span_row)
				 : NULL;
}

static void draw_rows(const struct timeline_page *page, struct box box)
{
	for (size_t at = page->list.first; at < list_end(&page->list); at++) {
		size_t index = timeline_row_at(&page->list, &page->rows, at);
		const struct timeline_row *row = &page->rows.items[index];
		struct pen pen = box_next_row(&box);

		if (row->span_row)
			draw_span_row(page, pen, index);
		else if (row->event_row)
			timeline_draw_events(pen, &page->axis, row->event_row);
		else
			timeline_draw_heading(pen, row->thread,
					      stalled_tid(page) >= 0 &&
						      row->thread->thread.tid == stalled_tid(page),
					      at - index);
	}
}

static bool jump(struct timeline_page *page, struct intent intent);

static void draw(void *state, struct box box)
{
	struct timeline_page *page = state;
	struct browser *browser = page->browser;
	bool was_window = page->opened && page->whole->window_only;
	const struct timeline *timeline = page->function ? browser_timeline(browser, &box)
							 : browser_timeline_so_far(browser, &box);
	struct pen scale_row, selection_row;
	const struct wait *wait;

	if (!timeline)
		return;
	page->whole = timeline;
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
	time_axis_draw(&page->axis, box_next_row(&box));
	if (page->summary->call_ns != UNKNOWN && page->axis.trigger_ns != UNKNOWN)
		draw_slow_call(page, box_next_row(&box));
	if (!page->whole->untimed)
		draw_uncovered(page, &box);
	scale_row = footer_pen(&box);
	layout_rows(page);
	wait = timeline_wait(page->shown, page->selected);
	if (wait && page->selected->count == 1)
		timeline_draw_wait_details(&box, &page->axis, wait, page->selected->period);
	selection_row = footer_pen(&box);
	timeline_scroll(&page->list, &page->rows, page->selected, box.rows, page->jumped);
	page->jumped = false;
	draw_rows(page, box);
	draw_selection(page, selection_row);
	draw_scale(page, scale_row);
	browser->function = page->selected ? page->selected->function : NULL;
	if (page->deferred.action && !page->whole->window_only) {
		(void)jump(page, page->deferred);
		page->deferred.action = ACTION_NONE;
		screen_redraw(browser->screen);
	}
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
		screen_message(browser->screen, MSG_NOTICE, "waiting for the whole timeline");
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
