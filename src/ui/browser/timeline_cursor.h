/*
 * The cursor and the visible period of a timeline, and their movement. This module does not draw.
 */
#ifndef UI_BROWSER_TIMELINE_CURSOR_H
#define UI_BROWSER_TIMELINE_CURSOR_H

#include "ui/browser/time_axis.h"

#define OFF_CPU_LEVEL INT64_MIN

/* The cursor refers to no slice, so it stays valid in a timeline of any resolution. */
struct timeline_cursor {
	struct period visible;
	struct period bounds; /* VISIBLE stays within these */
	int32_t tid;
	int64_t level;
	uint64_t time_ns;
};

struct timeline_row {
	const struct timeline_thread *thread;
	const struct span_row *span_row; /* NULL for the thread's heading */
	int64_t level;
};

struct timeline_rows {
	struct timeline_row *items;
	size_t count;
	size_t current; /* the cursor's row; COUNT if it has none */
};

/* Returns the rows that have visible slices, and the cursor's row. The caller frees the items. */
struct timeline_rows timeline_rows(const struct timeline *timeline,
				   const struct timeline_cursor *cursor);

/* Returns the slice of SPAN_ROW that is nearest to the cursor, or NULL if none is visible. */
const struct slice *cursor_slice(const struct timeline_cursor *cursor,
				 const struct span_row *span_row);

/* Shows LENGTH_NS, with the cursor in the middle as far as the bounds allow. */
void cursor_zoom(struct timeline_cursor *cursor, uint64_t length_ns);

/* Pans by a quarter of the visible period. */
void cursor_pan(struct timeline_cursor *cursor, bool later);

/* Moves to PLACE, and zooms so that it fills most of the width. */
void cursor_fit(struct timeline_cursor *cursor, const struct call_place *place);

/* Moves to the next slice that is at least CELL_NS away, and pans if necessary. */
void cursor_step(struct timeline_cursor *cursor, const struct span_row *span_row, bool later,
		 uint64_t cell_ns);

/*
 * Moves down to the longest callee or up to the caller, or else to the nearest slice in the next
 * row. Updates ROWS->current. Returns false if there is no such row.
 */
bool cursor_change_row(struct timeline_cursor *cursor, struct timeline_rows *rows, bool down);

/*
 * Moves to the trigger's thread and time, and shows the whole timeline. After a slow: trigger, it
 * zooms to the slow call instead.
 */
void cursor_to_trigger(struct timeline_cursor *cursor, const struct timeline *timeline,
		       const struct summary *summary);

/* Moves to the next call whose name contains NEEDLE, wrapping around. False if none matches. */
bool cursor_find(struct timeline_cursor *cursor, const struct timeline *timeline,
		 const char *needle, uint64_t from_ns, bool later);

#endif
