/* The gauge as a table: a row for each buffer, and one for their total. */
#ifndef UI_LIVE_GAUGES_H
#define UI_LIVE_GAUGES_H

#include "app/control/status.h"
#include "base/units.h"
#include "ui/widgets/table.h"

/* The values by which buffers can be sorted or shaded. */
enum measure {
	MEASURE_NUMBER,
	MEASURE_FILL,
	MEASURE_HOLDS,
	MEASURE_RATE,
	MEASURE_LOST,
	MEASURE_COUNT,
};

#define FULL_FILL UINT64_C(1000000)

struct words {
	char text[128];
};

/* Returns UNKNOWN if the value is not known. A fill is scaled so that FULL_FILL is 100%. */
uint64_t measure_of(const struct reading *reading, enum measure measure);
const char *measure_name(enum measure measure);

/* Returns the measure to sort by after a click on COLUMN, or MEASURE_COUNT if there is none. */
enum measure measure_in_column(size_t column);

/* "CPU 3", "thread 4121 gateway", or a sink's name and CPUs. */
struct words buffer_title(const struct reading *reading);

/* Like buffer_state_name(), but returns "sampling" instead of "tracing" for sampled stacks. */
const char *buffer_state_word(const struct status *status, const struct reading *reading);

/* "no", "yes", "1 lap", "≥3 laps"; in SHORTHAND, "12k laps". */
struct figure buffer_laps(const struct reading *reading, bool shorthand);

/*
 * "2 truncated, 1 collided", or empty. SHORTHAND gives only the most serious flag, followed by "+"
 * if there are others.
 */
struct words buffer_flags(const struct reading *reading, bool shorthand);

/* Returns true if the driver stopped the buffer, or if it has loss flags other than collisions. */
bool buffer_has_trouble(const struct reading *reading);

/* The style of the buffer's bar, or of its cell in the heat map. */
enum style buffer_style(const struct reading *reading);

struct table gauges_table(const struct status *status, const struct box *box);
void gauges_heading(const struct table *table, struct pen row, enum measure order, bool reversed);
void gauges_row(const struct table *table, struct pen row, const struct status *status,
		const struct reading *reading, bool selected);

/* Draws the row of totals. Its "holds" is the shortest among the buffers that have wrapped. */
void gauges_total(const struct table *table, struct pen row, const struct status *status);

#endif
