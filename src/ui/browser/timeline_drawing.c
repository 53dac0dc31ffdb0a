#include "ui/browser/timeline_drawing.h"

#include <string.h>

#include "ui/browser/pages.h"
#include "ui/browser/timeline_threads.h"

enum {
	MIN_DENSE_LABEL = 12
};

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
		.function = slice->function,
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
	struct period call = summary_call_period(summary);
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
	bool starts_late = period_length(result->period) && period_length(result->call.period) &&
			   !page->whole->window_only;
	struct period before = { 0, starts_late ? result->period.from_ns : 0 };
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
	if (page->awaits_rest)
		pen_text(&pen, STYLE_WARNING, "only the stall so far  ");
	pen_format(&pen, STYLE_FAINT, "showing %s of %s",
		   time_axis_length(&page->axis, page->cursor.visible).text,
		   time_axis_length(&page->axis, page->cursor.bounds).text);
	if (page->rows.current < page->rows.count)
		pen_format(&pen, STYLE_FAINT, "  %s",
			   thread_label(&page->rows.items[page->rows.current].thread->thread).text);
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
					      page->stalled_tid >= 0 &&
						      row->thread->thread.tid == page->stalled_tid,
					      at - index);
	}
}

void timeline_page_draw(struct timeline_page *page, struct box box)
{
	const struct wait *wait = timeline_wait(page->shown, page->selected);
	struct pen scale_row, selection_row;

	time_axis_draw(&page->axis, box_next_row(&box));
	if (page->summary->call_ns != UNKNOWN && page->axis.trigger_ns != UNKNOWN)
		draw_slow_call(page, box_next_row(&box));
	if (!page->whole->untimed)
		draw_uncovered(page, &box);
	scale_row = footer_pen(&box);
	if (wait && page->selected->count == 1)
		timeline_draw_wait_details(&box, &page->axis, wait, page->selected->period);
	selection_row = footer_pen(&box);
	timeline_scroll(&page->list, &page->rows, page->selected, box.rows, page->jumped);
	page->jumped = false;
	draw_rows(page, box);
	draw_selection(page, selection_row);
	draw_scale(page, scale_row);
}
