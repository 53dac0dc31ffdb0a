#include "ui/live/gauges.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "ui/widgets/meters.h"

enum {
	COLUMN_NAME,
	COLUMN_STATE,
	COLUMN_BAR,
	COLUMN_FILL,
	COLUMN_BYTES,
	COLUMN_WRAPPED,
	COLUMN_HOLDS,
	COLUMN_RATE,
	COLUMN_TREND,
	COLUMN_LOST,
	COLUMN_FLAGS,
	COLUMN_COUNT,
};

enum {
	WIDE = 120,
	VERY_WIDE = 160,
	SHORTEST_NAME = 10, /* on a narrow terminal, longer names are truncated to this */
	LONGEST_NAME = 32,
};

static const struct column columns[COLUMN_COUNT] = {
	[COLUMN_NAME] = { " CPU", 4, 0, 0, false },
	[COLUMN_STATE] = { "STATE", 8, 0, 7, false },
	[COLUMN_BAR] = { "UNSAVED", 8, 400, 0, false },
	[COLUMN_FILL] = { "FILL", 5, 0, 0, true },
	[COLUMN_BYTES] = { "BYTES", 7, 0, 6, true },
	[COLUMN_WRAPPED] = { "WRAPPED", 10, 0, 1, true },
	[COLUMN_HOLDS] = { "HOLDS", 7, 0, 0, true },
	[COLUMN_RATE] = { "RATE", 8, 0, 0, true },
	[COLUMN_TREND] = { "TREND", 6, 8, 3, false },
	[COLUMN_LOST] = { "LOST", 7, 0, 2, true },
	[COLUMN_FLAGS] = { "FLAGS", 8, 0, 4, false },
};

static const size_t measure_columns[MEASURE_COUNT] = { COLUMN_NAME, COLUMN_FILL, COLUMN_HOLDS,
						       COLUMN_RATE, COLUMN_LOST };

static uint64_t value_of(struct tally tally)
{
	return tally.certainty == CERTAINTY_UNKNOWN ? UNKNOWN : tally.value;
}

uint64_t measure_of(const struct reading *reading, enum measure measure)
{
	if (reading->state == BUFFER_OFFLINE && !reading->unsaved)
		return 0;
	if (measure == MEASURE_HOLDS)
		return reading->holds_ns;
	if (measure == MEASURE_RATE)
		return value_of(reading->bytes_per_s);
	if (measure == MEASURE_LOST)
		return value_of(reading->lost);
	if (reading->unsaved == UNKNOWN || !reading->size)
		return UNKNOWN;
	return max_u64(scale(reading->unsaved, FULL_FILL, reading->size), reading->unsaved > 0);
}

const char *measure_name(enum measure measure)
{
	static const char *const names[] = { "number", "fill", "holds", "rate", "lost" };

	return names[measure];
}

enum measure measure_in_column(size_t column)
{
	if (column == COLUMN_BAR || column == COLUMN_BYTES)
		return MEASURE_FILL;
	if (column == COLUMN_TREND)
		return MEASURE_RATE;
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (measure_columns[measure] == column)
			return measure;
	}
	return MEASURE_COUNT;
}

static struct words short_name(const struct reading *reading)
{
	struct words name;

	if (reading->tid >= 0)
		text_format(name.text, sizeof(name.text), "%d %s", reading->tid, reading->name);
	else if (reading->cpu >= 0)
		text_format(name.text, sizeof(name.text), "%d", reading->cpu);
	else
		text_format(name.text, sizeof(name.text), "%s (%s)", reading->name, reading->cpus);
	return name;
}

struct words buffer_title(const struct reading *reading)
{
	const char *kind = reading->tid >= 0 ? "thread" : reading->cpu >= 0 ? "CPU" : "sink";
	struct words title;

	text_format(title.text, sizeof(title.text), "%s %s", kind, short_name(reading).text);
	return title;
}

const char *buffer_state_word(const struct status *status, const struct reading *reading)
{
	bool sampling = status->sampled && reading->state == BUFFER_TRACING;

	return sampling ? "sampling" : buffer_state_name(reading->state);
}

struct figure buffer_laps(const struct reading *reading, bool shorthand)
{
	struct figure figure = { "" };

	if (!reading->wrapped && reading->laps.certainty == CERTAINTY_UNKNOWN)
		return (struct figure){ "unknown" };
	if (!reading->wrapped)
		return (struct figure){ "no" };
	if (!reading->laps.value)
		return (struct figure){ "yes" };
	if (reading->laps.certainty == CERTAINTY_AT_LEAST)
		figure = (struct figure){ "≥" };
	if (shorthand)
		text_append(figure.text, sizeof(figure.text), "%s",
			    figure_count(reading->laps.value).text);
	else
		text_append(figure.text, sizeof(figure.text), "%" PRIu64, reading->laps.value);
	text_append(figure.text, sizeof(figure.text), " lap%s", plural(reading->laps.value));
	return figure;
}

struct words buffer_flags(const struct reading *reading, bool shorthand)
{
	const struct loss_flags *flags = &reading->flags;
	const struct {
		uint64_t count;
		const char *word, *short_word;
	} kinds[] = {
		{ flags->truncated, "truncated", "trunc" },
		{ flags->lost_records, "dropped", "drop" },
		{ flags->partial, "partial", "part" },
		{ flags->collision, "collided", "coll" },
	};
	struct words words = { "" };

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (kinds[i].count && shorthand && words.text[0]) {
			text_append(words.text, sizeof(words.text), "+");
			break;
		}
		if (kinds[i].count)
			text_append(words.text, sizeof(words.text), "%s%s %s",
				    words.text[0] ? ", " : "", figure_count(kinds[i].count).text,
				    shorthand ? kinds[i].short_word : kinds[i].word);
	}
	return words;
}

bool buffer_has_trouble(const struct reading *reading)
{
	const struct loss_flags *flags = &reading->flags;

	/* Collisions are routine with Arm SPE and TRBE, so they do not count. */
	return reading->state == BUFFER_STOPPED || flags->truncated || flags->partial ||
	       flags->lost_records;
}

enum style buffer_style(const struct reading *reading)
{
	if (reading->state == BUFFER_STOPPED)
		return STYLE_BAD;
	return reading->lost.value ? STYLE_WARNING : STYLE_GOOD;
}

static void fit_names(struct column *column, const struct status *status,
		      const struct canvas *canvas)
{
	int widest = column->min - 1;

	for (size_t i = 0; i < status->reading_count; i++) {
		const struct reading *reading = &status->readings[i];

		if (reading->cpu >= 0 && reading->tid < 0) {
			widest = max_int(widest, reading->cpu < 1000 ? 3 : 4);
			continue;
		}
		column->title = reading->tid >= 0 ? " THREAD" : " BUFFER";
		widest =
			max_int(widest, max_int(canvas_width(canvas, short_name(reading).text), 7));
	}
	column->min = 1 + min_int(widest, SHORTEST_NAME);
	column->max = 1 + min_int(widest, LONGEST_NAME);
}

static bool any_flags(const struct status *status)
{
	for (size_t i = 0; i < status->reading_count; i++) {
		if (buffer_flags(&status->readings[i], false).text[0])
			return true;
	}
	return false;
}

struct table gauges_table(const struct status *status, const struct box *box)
{
	struct table table = table_of(columns, COLUMN_COUNT);

	fit_names(&table.columns[COLUMN_NAME], status, box->canvas);
	/* The title's sort mark and the second character of ">=" each need one more cell. */
	table.columns[COLUMN_NAME].min = max_int(table.columns[COLUMN_NAME].min, 5);
	table.columns[COLUMN_RATE].min += box->canvas->ascii;
	table.columns[COLUMN_WRAPPED].min += box->canvas->ascii;
	if (box->width < WIDE) {
		table.columns[COLUMN_STATE].min = table.columns[COLUMN_BYTES].min = 0;
		table.columns[COLUMN_TREND].max = box->width / 9;
		if (!any_flags(status))
			table.columns[COLUMN_FLAGS].min = 0;
	} else {
		table.columns[COLUMN_TREND].max = min_int(box->width / 6, TREND_POINTS);
		table.columns[COLUMN_FLAGS].max = box->width < VERY_WIDE ? 12 : 26;
	}
	table_fit(&table, box->width);
	return table;
}

void gauges_heading(const struct table *table, struct pen row, enum measure order, bool reversed)
{
	bool rising = (order == MEASURE_NUMBER || order == MEASURE_HOLDS) != reversed;
	const char *mark = order == MEASURE_NUMBER && rising ? "" : rising ? "↑" : "↓";

	table_heading(table, row, measure_columns[order], mark);
}

static enum style state_style(enum buffer_state state)
{
	if (state == BUFFER_STOPPED)
		return STYLE_BAD;
	return state == BUFFER_TRACING ? STYLE_PLAIN : STYLE_FAINT;
}

static void draw_tally(const struct table *table, const struct pen *row, size_t column,
		       enum style style, struct tally tally, struct figure (*format)(uint64_t))
{
	if (!tally.value && tally.certainty == CERTAINTY_EXACT)
		table_text(table, row, column, STYLE_FAINT, "-");
	else
		table_text(table, row, column, tally.value ? style : STYLE_FAINT,
			   figure_tally(tally, format).text);
}

static struct tally as_tally(uint64_t value)
{
	return value == UNKNOWN ? tally_of(0, CERTAINTY_UNKNOWN) : tally_of(value, CERTAINTY_EXACT);
}

static void draw_flags(const struct table *table, const struct pen *row,
		       const struct reading *reading)
{
	struct words flags = buffer_flags(reading, false);

	if ((int)strlen(flags.text) > table->widths[COLUMN_FLAGS])
		flags = buffer_flags(reading, true);
	table_text(table, row, COLUMN_FLAGS, buffer_has_trouble(reading) ? STYLE_BAD : STYLE_PLAIN,
		   flags.text);
}

static void draw_figures(const struct table *table, const struct pen *row,
			 const struct reading *reading, const char *wrapped)
{
	meter_bar(table_cell(table, row, COLUMN_BAR), buffer_style(reading), reading->unsaved,
		  reading->size);
	table_text(table, row, COLUMN_FILL, STYLE_PLAIN,
		   figure_percent(reading->unsaved, reading->size).text);
	draw_tally(table, row, COLUMN_BYTES, STYLE_PLAIN, as_tally(reading->unsaved), format_size);
	table_text(table, row, COLUMN_WRAPPED, reading->wrapped ? STYLE_PLAIN : STYLE_FAINT,
		   wrapped);
	draw_tally(table, row, COLUMN_HOLDS, STYLE_STRONG, as_tally(reading->holds_ns),
		   figure_duration);
	if (reading->state == BUFFER_TRACING || table->widths[COLUMN_STATE])
		draw_tally(table, row, COLUMN_RATE, STYLE_PLAIN, reading->bytes_per_s, format_rate);
	else
		table_text(table, row, COLUMN_RATE, state_style(reading->state),
			   buffer_state_name(reading->state));
	meter_trend(table_cell(table, row, COLUMN_TREND), reading->trend,
		    min_u64(reading->trend_count, TREND_POINTS));
	draw_tally(table, row, COLUMN_LOST, STYLE_WARNING, reading->lost, format_size);
	draw_flags(table, row, reading);
}

static void draw_name(const struct table *table, const struct pen *row,
		      const struct reading *reading, bool selected)
{
	struct pen cell = table_cell(table, row, COLUMN_NAME);
	struct words name = short_name(reading);

	if (selected) {
		pen_highlight(&cell, STYLE_SELECTED);
		pen_text(&cell, STYLE_PLAIN, "▸");
	} else {
		pen_text(&cell, STYLE_BAD, buffer_has_trouble(reading) ? "!" : " ");
	}
	pen_format(&cell, STYLE_PLAIN, "%3s", name.text);
}

void gauges_row(const struct table *table, struct pen row, const struct status *status,
		const struct reading *reading, bool selected)
{
	const char *state = buffer_state_word(status, reading);

	draw_name(table, &row, reading, selected);
	table_text(table, &row, COLUMN_STATE, state_style(reading->state), state);
	/* An offline CPU may still have unsaved trace. */
	if (reading->state != BUFFER_OFFLINE || (reading->unsaved && reading->unsaved != UNKNOWN))
		draw_figures(table, &row, reading, buffer_laps(reading, true).text);
	else if (!table->widths[COLUMN_STATE])
		table_text(table, &row, COLUMN_BAR, STYLE_FAINT, state);
}

static uint64_t add_known(uint64_t a, uint64_t b)
{
	return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : a + b;
}

static void add_reading(struct reading *total, const struct reading *reading)
{
	uint32_t points = (uint32_t)min_u64(reading->trend_count, TREND_POINTS);

	total->size += reading->size;
	total->unsaved = add_known(total->unsaved, reading->unsaved);
	total->lost = tally_add(total->lost, reading->lost);
	total->bytes_per_s = tally_add(total->bytes_per_s, reading->bytes_per_s);
	total->flags.truncated += reading->flags.truncated;
	total->flags.partial += reading->flags.partial;
	total->flags.collision += reading->flags.collision;
	total->flags.lost_records += reading->flags.lost_records;
	for (uint32_t i = 0; i < points; i++) {
		uint64_t *point = &total->trend[TREND_POINTS - points + i];

		*point = add_known(*point, reading->trend[i]);
	}
	total->trend_count = (uint32_t)max_u64(total->trend_count, points);
}

/*
 * Returns the shortest "holds" of the wrapped buffers. If none has wrapped, no trace has been
 * overwritten, so it returns the longest.
 */
static uint64_t common_look_back(const struct status *status)
{
	uint64_t longest = 0, shortest_wrapped = UNKNOWN;

	for (size_t i = 0; i < status->reading_count; i++) {
		const struct reading *reading = &status->readings[i];

		if (reading->state == BUFFER_OFFLINE)
			continue;
		if (reading->holds_ns == UNKNOWN)
			return UNKNOWN;
		longest = max_u64(longest, reading->holds_ns);
		if (reading->wrapped && reading->holds_ns)
			shortest_wrapped = min_u64(shortest_wrapped, reading->holds_ns);
	}
	return min_u64(longest, shortest_wrapped);
}

void gauges_total(const struct table *table, struct pen row, const struct status *status)
{
	struct reading total = { .holds_ns = common_look_back(status) };
	size_t online = 0, wrapped = 0, unknown = 0;
	char wraps[48] = "no";

	for (size_t i = 0; i < status->reading_count; i++) {
		const struct reading *reading = &status->readings[i];

		if (reading->state == BUFFER_OFFLINE)
			continue;
		add_reading(&total, reading);
		online++;
		wrapped += reading->wrapped;
		unknown += !reading->wrapped && reading->laps.certainty == CERTAINTY_UNKNOWN;
	}
	memmove(total.trend, total.trend + TREND_POINTS - total.trend_count,
		total.trend_count * sizeof(total.trend[0]));
	total.wrapped = wrapped;
	if (wrapped)
		text_format(wraps, sizeof(wraps), "%s%zu/%zu", unknown ? "≥" : "", wrapped, online);
	else if (unknown)
		text_copy(wraps, sizeof(wraps), "unknown");
	table_text(table, &row, COLUMN_NAME, STYLE_STRONG, " all");
	draw_figures(table, &row, &total, wraps);
}
