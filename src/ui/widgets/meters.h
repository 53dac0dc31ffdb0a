/* Shows quantities as bars, trend lines and text. Lower bounds and unknown values are marked. */
#ifndef UI_WIDGETS_METERS_H
#define UI_WIDGETS_METERS_H

#include "base/snapshot.h"
#include "base/units.h"
#include "ui/widgets/canvas.h"

enum {
	METER_LEVELS = 8
};

/* Fills the pen with a bar for PART of WHOLE. It looks empty only at 0, and full only at WHOLE. */
void meter_bar(struct pen pen, enum style style, uint64_t part, uint64_t whole);

/* Draws as many of the newest points as fit, right-aligned and scaled to their peak. */
void meter_trend(struct pen pen, const uint64_t *points, size_t count);

/* Scales VALUE from 0..TOP to a level below METER_LEVELS, and returns the glyph for a level. */
int meter_level(uint64_t value, uint64_t top);
const char *meter_glyph(int level);

/* Formats a tally with FORMAT, or as "unknown". A lower bound must be in bytes: "≥3.9M". */
struct figure figure_tally(struct tally tally, struct figure (*format)(uint64_t));

struct figure figure_count(uint64_t count);                  /* "999", "12k" */
struct figure figure_percent(uint64_t part, uint64_t whole); /* "41%", "<1%", or "?" */
struct figure figure_share(uint64_t part, uint64_t whole);   /* "41.3%", or empty for none */
struct figure figure_number(uint64_t count);                 /* "123456", "12M" */
struct figure figure_duration(uint64_t ns);                  /* "41 µs" */
struct figure figure_time_of_day(uint64_t wall_ns);          /* "12:41:07.113", local */
struct figure figure_date(uint64_t wall_ns);                 /* "2025-03-09", local */

/* Returns the plural suffix for COUNT: "" or "s". */
const char *plural(uint64_t count);

#endif
