#include "ui/widgets/meters.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

void meter_bar(struct pen pen, enum style style, uint64_t part, uint64_t whole)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	uint64_t per_cell = pen.canvas->ascii ? 1 : COUNT_OF(eighths);
	uint64_t steps;

	if (part == UNKNOWN) {
		pen_text(&pen, STYLE_FAINT, "unknown");
		return;
	}
	steps = whole ? scale(min_u64(part, whole), (uint64_t)pen_room(&pen) * per_cell, whole) : 0;
	steps = max_u64(steps, part > 0);
	pen_repeat(&pen, style, "█", (int)(steps / per_cell));
	pen_text(&pen, style, eighths[steps % per_cell]);
	pen_repeat(&pen, STYLE_FAINT, "░", pen_room(&pen));
}

int meter_level(uint64_t value, uint64_t top)
{
	return top ? (int)scale(min_u64(value, top), METER_LEVELS - 1, top) : 0;
}

const char *meter_glyph(int level)
{
	static const char *const glyphs[METER_LEVELS] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };

	return glyphs[level];
}

void meter_trend(struct pen pen, const uint64_t *points, size_t count)
{
	size_t first = sub_sat(count, (uint64_t)pen_room(&pen));
	uint64_t peak = 0;
	char line[512] = "";
	char *end = line;

	/* Points from before the first reading are left blank, not shown as unknown. */
	while (first + 1 < count && points[first] == UNKNOWN)
		first++;
	for (size_t i = first; i < count; i++)
		peak = points[i] == UNKNOWN ? peak : max_u64(peak, points[i]);
	for (size_t i = first; i < count && end + 4 < line + sizeof(line); i++) {
		/*
		 * The tallest glyph is not used, so that the lines of adjacent rows do not touch.
		 */
		int level =
			1 + (peak ? (int)(scale(min_u64(points[i], peak), 10, peak) + 1) / 2 : 0);

		end = stpcpy(end, points[i] == UNKNOWN ? "?" : meter_glyph(points[i] ? level : 0));
	}
	pen_right(&pen, peak ? STYLE_ACCENT : STYLE_FAINT, line);
}

/* Rounds BYTES down to a value that format_size() shows without rounding up. */
static uint64_t round_bytes_down(uint64_t bytes)
{
	uint64_t unit = 1;

	while (bytes / unit >= KIB)
		unit *= KIB;
	if (bytes / unit >= 10)
		return bytes / unit * unit;
	return scale(scale(bytes, 10, unit), unit, 10);
}

struct figure figure_tally(struct tally tally, struct figure (*format)(uint64_t))
{
	struct figure figure = { "unknown" };

	if (tally.certainty == CERTAINTY_EXACT)
		return format(tally.value);
	if (tally.certainty == CERTAINTY_AT_LEAST)
		text_format(figure.text, sizeof(figure.text), "≥%s",
			    format(round_bytes_down(tally.value)).text);
	return figure;
}

/* This rounds down, so that a lower bound stays true. */
struct figure figure_count(uint64_t count)
{
	static const char *const units[] = { "", "k", "M", "G", "T", "P", "E" };
	struct figure figure;
	size_t unit = 0;

	for (; count >= 1000; count /= 1000)
		unit++;
	text_format(figure.text, sizeof(figure.text), "%" PRIu64 "%s", count, units[unit]);
	return figure;
}

struct figure figure_percent(uint64_t part, uint64_t whole)
{
	struct figure figure = { "?" };
	uint64_t percent;

	if (part == UNKNOWN || !whole)
		return figure;
	percent = scale(min_u64(part, whole), 100, whole);
	if (part && !percent)
		return (struct figure){ "<1%" };
	text_format(figure.text, sizeof(figure.text), "%" PRIu64 "%%", percent);
	return figure;
}

struct figure figure_share(uint64_t part, uint64_t whole)
{
	uint64_t tenths = whole ? (scale(min_u64(part, whole), 2000, whole) + 1) / 2 : 0;
	struct figure figure = { "" };

	if (part && !tenths)
		return (struct figure){ "<0.1%" };
	if (part)
		text_format(figure.text, sizeof(figure.text), "%d.%d%%", (int)tenths / 10,
			    (int)tenths % 10);
	return figure;
}

struct figure figure_number(uint64_t count)
{
	struct figure figure = { "unknown" };

	if (count < 10000000)
		text_format(figure.text, sizeof(figure.text), "%" PRIu64, count);
	return count < 10000000 || count == UNKNOWN ? figure : figure_count(count);
}

struct figure figure_duration(uint64_t ns)
{
	struct figure figure = format_duration(ns);
	char *unit = strstr(figure.text, " us");

	if (unit)
		text_copy(unit, sizeof(figure.text) - (size_t)(unit - figure.text), " µs");
	return figure;
}

static struct tm local_time(uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct tm parts = { 0 };

	localtime_r(&seconds, &parts);
	return parts;
}

struct figure figure_time_of_day(uint64_t wall_ns)
{
	struct tm parts = local_time(wall_ns);
	struct figure figure = { "unknown" };

	if (wall_ns != UNKNOWN)
		text_format(figure.text, sizeof(figure.text), "%02d:%02d:%02d.%03d", parts.tm_hour,
			    parts.tm_min, parts.tm_sec, (int)(wall_ns % NS_PER_S / NS_PER_MS));
	return figure;
}

struct figure figure_date(uint64_t wall_ns)
{
	struct tm parts = local_time(wall_ns);
	struct figure figure = { "unknown" };

	if (wall_ns != UNKNOWN)
		(void)strftime(figure.text, sizeof(figure.text), "%F", &parts);
	return figure;
}

const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
