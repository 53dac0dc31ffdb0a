/* Maps a period of time onto a row of cells, draws its scale, and finds the slices in a cell. */
#ifndef UI_BROWSER_TIME_AXIS_H
#define UI_BROWSER_TIME_AXIS_H

#include "base/units.h"
#include "decode/analysis/timeline.h"
#include "ui/widgets/canvas.h"

struct time_axis {
	struct period period; /* never empty */
	int width;
	uint64_t zero_ns;    /* times are shown relative to this */
	uint64_t trigger_ns; /* or UNKNOWN */
	bool untimed;
};

/*
 * Creates an axis over PERIOD. If the trigger is inside or near PERIOD, the axis is extended to
 * include it and counts from it. Otherwise the axis counts from its start. The caller sets the
 * width.
 */
struct time_axis time_axis_over(struct period period, uint64_t trigger_ns, bool untimed);

/* Returns the cell that contains TIME_NS, clamped to the axis. */
int time_axis_cell(const struct time_axis *axis, uint64_t time_ns);

/* Returns the period that CELL covers, which is never empty. */
struct period time_axis_period(const struct time_axis *axis, int cell);

/* Formats a point in time, such as "-12.35 ms", to the precision of about one cell. */
struct figure time_axis_figure(const struct time_axis *axis, uint64_t time_ns);

/* Formats the length of PERIOD to three digits, such as "2.45 ms". */
struct figure time_axis_length(const struct time_axis *axis, struct period period);

void time_axis_draw(const struct time_axis *axis, struct pen pen);

struct occupant {
	const struct slice *slice; /* the slice that covers most of the period, or NULL */
	uint64_t count;            /* the number of calls in all overlapping slices */
	bool gap;
};

struct occupant span_row_occupant(const struct span_row *span_row, struct period period);

#endif
