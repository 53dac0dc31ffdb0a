/* The parts of the Timeline page that belong to a thread but are not its calls. */
#ifndef UI_BROWSER_TIMELINE_THREADS_H
#define UI_BROWSER_TIMELINE_THREADS_H

#include "ui/browser/timeline_cursor.h"
#include "ui/widgets/list.h"

/*
 * Scrolls LIST so that the cursor's row is visible in HEIGHT rows, with as many of the calls below
 * SELECTED as fit. SELECTED may be NULL. Unless AFRESH is set, it scrolls as little as it can.
 */
void timeline_scroll(struct list *list, const struct timeline_rows *rows,
		     const struct slice *selected, int height, bool afresh);

/*
 * Returns the row to draw at position AT of LIST. The rows above a thread's calls stay at the top
 * while its outer calls scroll out of view.
 */
size_t timeline_row_at(const struct list *list, const struct timeline_rows *rows, size_t at);

/* HIDDEN is the number of the thread's outer calls that have scrolled out of view. */
void timeline_draw_heading(struct pen pen, const struct timeline_thread *thread, bool stalled,
			   size_t hidden);

/* Draws how many events each cell has, with the event's name and total where there is room. */
void timeline_draw_events(struct pen pen, const struct time_axis *axis,
			  const struct event_row *row);

/* Takes rows from the bottom of BOX for the waker and the stacks of WAIT, which lasted PERIOD. */
void timeline_draw_wait_details(struct box *box, const struct time_axis *axis,
				const struct wait *wait, struct period period);

#endif
