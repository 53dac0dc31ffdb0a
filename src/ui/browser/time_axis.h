/* A period laid over a row of cells: its scale, and what of a tier falls in each cell. */
#ifndef UI_BROWSER_TIME_AXIS_H
#define UI_BROWSER_TIME_AXIS_H

#include "base/units.h"
#include "decode/analysis/timeline.h"
#include "ui/widgets/canvas.h"

struct time_axis {
	struct period period; /* not empty */
	int width;
	uint64_t zero_ns;    /* what times are counted from */
	uint64_t trigger_ns; /* or UNKNOWN */
	bool untimed;
};

/*
 * An axis over PERIOD. If the trigger is in it or near it, the axis takes it in and counts from
 * it; else from the start. Its width is left 0.
 */
struct time_axis time_axis_over(struct period period, uint64_t trigger_ns, bool untimed);

/* At most the last cell. */
int time_axis_cell(const struct time_axis *axis, uint64_t time_ns);

/* Not empty. */
struct period time_axis_period(const struct time_axis *axis, int cell);

/* "-12.35 ms", to about a cell. */
struct figure time_axis_figure(const struct time_axis *axis, uint64_t time_ns);

/* "2.45 ms", to three digits. */
struct figure time_axis_length(const struct time_axis *axis, struct period period);

void time_axis_draw(const struct time_axis *axis, struct pen pen);

struct occupant {
	const struct slice *slice; /* that has the most of the period, or NULL */
	uint64_t count;            /* of all that are in it */
	bool gap;
};

struct occupant span_row_occupant(const struct span_row *span_row, struct period period);

#endif
