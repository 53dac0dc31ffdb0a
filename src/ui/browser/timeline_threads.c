#include "ui/browser/timeline_threads.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/pages.h"

enum {
	MIN_ROWS_FOR_KERNEL = 12,
	DETAIL_LABEL_WIDTH = 8,
};

static size_t heading_of(const struct timeline_rows *rows, size_t at)
{
	while (at && rows->items[at - 1].thread == rows->items[at].thread)
		at--;
	return at;
}

/* Returns how many rows, from the HEADING on, come before the thread's calls. */
static size_t pinned_count(const struct timeline_rows *rows, size_t heading)
{
	size_t end = heading + 1;

	while (end < rows->count && rows->items[end].thread == rows->items[heading].thread &&
	       rows->items[end].level == OFF_CPU_LEVEL)
		end++;
	return end - heading;
}

/* Returns the last row below the cursor's that has a user-space call in much of SELECTED's time. */
static size_t deepest_row(const struct timeline_rows *rows, const struct slice *selected)
{
	const struct timeline_thread *thread = rows->items[rows->current].thread;
	size_t deepest = rows->current;

	for (size_t at = deepest + 1;
	     selected && at < rows->count && rows->items[at].thread == thread; at++) {
		const struct slice *slice =
			span_row_occupant(rows->items[at].span_row, selected->period).slice;

		if (slice && !is_in_kernel(slice->function) &&
		    period_overlap(slice->period, selected->period) >=
			    period_length(selected->period) / 16)
			deepest = at;
	}
	return deepest;
}

void timeline_scroll(struct list *list, const struct timeline_rows *rows,
		     const struct slice *selected, int height, bool afresh)
{
	size_t heading, pinned, deepest, latest;

	if (rows->current == rows->count) {
		list_fit(list, 0, height, 1);
		return;
	}
	heading = heading_of(rows, rows->current);
	pinned = pinned_count(rows, heading);
	deepest = deepest_row(rows, selected);
	list->first = afresh ? 0 : list->first;
	list->selected = afresh ? deepest : rows->current + (size_t)height / 3;
	if (rows->current < heading + pinned) {
		/* The row of waits is always visible, so the innermost frames can be too. */
		list->selected = deepest;
		latest = deepest;
	} else {
		latest = rows->current;
	}
	list_fit(list, rows->count, height, 1);
	/* One caller stays visible, if there is room for it. */
	latest = sub_sat(latest, min_u64(pinned + 1, list->rows - 1));
	list->first = min_u64(list->first, latest);
	/* The last calls of the thread before would only be in the way. */
	if (afresh && list->first && list->first < heading)
		list->first = heading;
}

size_t timeline_row_at(const struct list *list, const struct timeline_rows *rows, size_t at)
{
	size_t heading = heading_of(rows, list->first), pinned = pinned_count(rows, heading);

	return pinned < list->rows && at - list->first < pinned &&
			       rows->items[at].thread == rows->items[heading].thread
		       ? heading + at - list->first
		       : at;
}

void timeline_draw_heading(struct pen pen, const struct timeline_thread *thread, bool stalled,
			   size_t hidden)
{
	pen_text(&pen, STYLE_FAINT, "── ");
	if (stalled)
		pen_text(&pen, STYLE_BAD, "stalled: ");
	pen_format(&pen, STYLE_ACCENT, "%s ", thread_label(&thread->thread).text);
	if (hidden)
		pen_format(&pen, STYLE_FAINT, "── ↑ %zu more row%s ", hidden, plural(hidden));
	pen_repeat(&pen, STYLE_FAINT, "─", pen_room(&pen));
}

/* Returns the number of events in each cell. The caller frees the array. */
static uint64_t *count_events(const struct time_axis *axis, const struct span_row *samples)
{
	uint64_t *counts = must_alloc((size_t)axis->width, sizeof(*counts));

	for (size_t i = span_row_seek(samples, axis->period.from_ns);
	     i < samples->count && samples->slices[i].period.from_ns < axis->period.to_ns; i++)
		counts[time_axis_cell(axis, samples->slices[i].period.from_ns)] +=
			samples->slices[i].count;
	return counts;
}

/* Returns the first cell of the WIDTH adjacent ones that have the fewest events. */
static int quietest_cells(const uint64_t *counts, int count, int width)
{
	uint64_t sum = 0, least = UNKNOWN;
	int best = 0;

	for (int end = 0; end < count; end++) {
		sum += counts[end] - (end >= width ? counts[end - width] : 0);
		if (end + 1 >= width && sum < least) {
			least = sum;
			best = end + 1 - width;
		}
	}
	return best;
}

void timeline_draw_events(struct pen pen, const struct time_axis *axis, const struct event_row *row)
{
	uint64_t *counts = count_events(axis, &row->samples), total = 0, peak = 0;
	struct pen label = pen;
	char text[96];

	for (int cell = 0; cell < axis->width; cell++) {
		total += counts[cell];
		peak = max_u64(peak, counts[cell]);
	}
	for (int cell = 0; cell < axis->width; cell++)
		pen_text(&pen, STYLE_ACCENT,
			 counts[cell] ? meter_glyph(meter_level(counts[cell], peak)) : " ");
	text_format(text, sizeof(text), " %.40s: %s ",
		    row->event->name ? row->event->name : "unknown event",
		    event_is_clock(&row->event->attr.attr) ? figure_duration(total).text
							   : figure_count(total).text);
	pen_skip(&label, quietest_cells(counts, axis->width, canvas_width(pen.canvas, text)));
	pen_text(&label, STYLE_PLAIN, text);
	free(counts);
}

static struct pen detail_pen(struct box *box, const char *label)
{
	struct pen pen = footer_pen(box), cell = pen_take(&pen, DETAIL_LABEL_WIDTH);

	pen_text(&cell, STYLE_FAINT, label);
	return pen;
}

static void draw_stack(struct pen pen, const struct stack *stack)
{
	for (; stack && pen_room(&pen); stack = stack->caller)
		pen_format(&pen, STYLE_PLAIN, "%s%s", function_label(stack->function),
			   stack->caller ? " < " : "");
}

void timeline_draw_wait_details(struct box *box, const struct time_axis *axis,
				const struct wait *wait, struct period period)
{
	struct period runnable = wait_runnable_part(wait, period);
	struct pen pen;

	if (wait->site->kernel && box->rows >= MIN_ROWS_FOR_KERNEL)
		draw_stack(detail_pen(box, "kernel"), wait->site->kernel);
	if (wait->site->user)
		draw_stack(detail_pen(box, "stack"), wait->site->user);
	if (wait->waker.kind == WAKER_UNKNOWN)
		return;
	pen = detail_pen(box, "waker");
	if (wait->waker.kind == WAKER_THREAD)
		pen_right(&pen, STYLE_FAINT, "  w goes there");
	pen_text(&pen, STYLE_ACCENT, waker_describe(&wait->waker).text);
	if (period_length(runnable))
		pen_format(&pen, STYLE_FAINT, "; then " RUNNABLE_NAME " for %s",
			   time_axis_length(axis, runnable).text);
}
