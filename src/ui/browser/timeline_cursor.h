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

/* A thread has a heading, a row for each other event, its waits, and then its calls. */
struct timeline_row {
	const struct timeline_thread *thread;
	const struct span_row *span_row; /* NULL for the heading and for other events */
	int64_t level;                   /* OFF_CPU_LEVEL in all the rows above the calls */
	const struct event_row *event_row;
};

/* What a timeline is asked to show. */
struct timeline_place {
	int32_t tid;
	struct period period; /* fills most of the width */
	struct period part;   /* select the call or the wait that best matches this part of it */
	const struct function *function; /* the function of that call, if it is known */
	bool is_wait;                    /* the part is known to be a wait */
};

struct timeline_rows {
	struct timeline_row *items;
	size_t count;
	size_t current; /* the cursor's row; COUNT if it has none */
};

/*
 * Returns the rows that have visible slices, and the cursor's row. The thread FIRST_TID comes
 * first. The caller frees the items.
 */
struct timeline_rows timeline_rows(const struct timeline *timeline,
				   const struct timeline_cursor *cursor, int32_t first_tid);

/* Returns NULL if the timeline has nothing of that thread. */
const struct timeline_thread *timeline_find_thread(const struct timeline *timeline, int32_t tid);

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

/* Moves to PLACE. DETAIL, unless it is NULL, may start with the name of the call to prefer. */
void cursor_to_place(struct timeline_cursor *cursor, const struct timeline *timeline,
		     const struct timeline_place *place, const char *detail);

/*
 * Two walks that start at different times may number a thread's levels differently. Moves to the
 * level of TIMELINE that has the call that SLICE is in another timeline.
 */
void cursor_find_level(struct timeline_cursor *cursor, const struct timeline *timeline,
		       const struct slice *slice);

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
