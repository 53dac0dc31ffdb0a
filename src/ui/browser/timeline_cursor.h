/* A place in a timeline and the period in sight, and the ways to move both. Nothing here draws. */
#ifndef UI_BROWSER_TIMELINE_CURSOR_H
#define UI_BROWSER_TIMELINE_CURSOR_H

#include "ui/browser/time_axis.h"

#define OFF_CPU_LEVEL INT64_MIN

/* It names no slice, so it holds in a timeline of any grain. */
struct timeline_cursor {
	struct period visible;
	struct period bounds; /* that the sight stays in */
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
	size_t current; /* the cursor's; COUNT if it has none */
};

/* The tiers that have something in sight, and the cursor's. The caller frees the items. */
struct timeline_rows timeline_rows(const struct timeline *timeline,
				   const struct timeline_cursor *cursor);

/* The one nearest to the cursor in SPAN_ROW, or NULL if none is in sight. */
const struct slice *cursor_slice(const struct timeline_cursor *cursor,
				 const struct span_row *span_row);

/* Shows LENGTH_NS, with the cursor in the middle as far as the bounds allow. */
void cursor_zoom(struct timeline_cursor *cursor, uint64_t length_ns);

/* By a quarter of the sight. */
void cursor_pan(struct timeline_cursor *cursor, bool later);

/* Goes to PLACE, and lets it fill most of the sight. */
void cursor_fit(struct timeline_cursor *cursor, const struct call_place *place);

/* To the next slice that is at least a cell of CELL_NS away, panning if need be. */
void cursor_step(struct timeline_cursor *cursor, const struct span_row *span_row, bool later,
		 uint64_t cell_ns);

/*
 * To the next tier, which becomes the current row: down to the longest callee, up to the caller,
 * or else to what is nearest. False if there is none.
 */
bool cursor_change_row(struct timeline_cursor *cursor, struct timeline_rows *rows, bool down);

/* Shows all, from the trigger's thread and time; after a slow call, that call. */
void cursor_to_trigger(struct timeline_cursor *cursor, const struct timeline *timeline,
		       const struct summary *summary);

/* To the next call in time whose name holds NEEDLE, going round. False if there is none. */
bool cursor_find(struct timeline_cursor *cursor, const struct timeline *timeline,
		 const char *needle, uint64_t from_ns, bool later);

#endif
