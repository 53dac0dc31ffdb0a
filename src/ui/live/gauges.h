/* The gauge as a table: a row for each buffer, and one for their total. */
#ifndef UI_LIVE_GAUGES_H
#define UI_LIVE_GAUGES_H

#include "app/control/status.h"
#include "base/units.h"
#include "ui/widgets/table.h"

/* What buffers can be sorted or shaded by. */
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

/* May be UNKNOWN. A fill is in parts of FULL_FILL. */
uint64_t measure_of(const struct reading *reading, enum measure measure);
const char *measure_name(enum measure measure);

/* The measure that a click on COLUMN asks for. */
enum measure measure_in_column(size_t column);

/* "CPU 3", "thread 4121 gateway", or a sink's name and CPUs. */
struct words buffer_title(const struct reading *reading);

/* As buffer_state_name, but sampled stacks are "sampling", never "tracing". */
const char *buffer_state_word(const struct status *status, const struct reading *reading);

/* "no", "yes", "1 lap", "≥3 laps"; in SHORTHAND, "12k laps". */
struct figure buffer_laps(const struct reading *reading, bool shorthand);

/* "2 truncated, 1 collision", or empty. */
struct words buffer_flags(const struct reading *reading, bool shorthand);

/* Stopped by the driver, or flagged. */
bool buffer_has_trouble(const struct reading *reading);

/* Of its bar, or its cell in a map. */
enum style buffer_style(const struct reading *reading);

struct table gauges_table(const struct status *status, const struct box *box);
void gauges_heading(const struct table *table, struct pen row, enum measure order, bool reversed);
void gauges_row(const struct table *table, struct pen row, const struct status *status,
		const struct reading *reading, bool selected);

/* Its "holds" is that of the buffer which, having wrapped, looks back the least. */
void gauges_total(const struct table *table, struct pen row, const struct status *status);

#endif
