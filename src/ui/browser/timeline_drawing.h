/* The state of the Timeline page, which timeline_page.c changes, and how it is drawn. */
#ifndef UI_BROWSER_TIMELINE_DRAWING_H
#define UI_BROWSER_TIMELINE_DRAWING_H

#include "ui/browser/browser.h"
#include "ui/browser/timeline_cursor.h"

enum {
	CELL_BITS = 16 /* the low bits of a hotspot's value; the rest is the row */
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
	bool awaits_rest;    /* the whole timeline has not been built yet */
	int32_t stalled_tid; /* or -1 */
	struct time_axis axis;
	struct timeline_rows rows;
	struct list list;
	const struct slice *selected; /* or NULL */
};

static inline uint64_t cell_length(const struct timeline_page *page)
{
	return max_u64(period_length(time_axis_period(&page->axis, 0)), 1);
}

/* Scrolls the page's rows, and draws them. The fields for the frame must have been set. */
void timeline_page_draw(struct timeline_page *page, struct box box);

#endif
