#include "ui/live/heat_map.h"

#include <math.h>

#include "base/text.h"
#include "ui/widgets/meters.h"
#include "ui/widgets/phrases.h"

enum {
	LABEL_WIDTH = 6,
	GROUP = 8, /* cells between two gaps */
	WIDEST_CELL = 2,
};

/* COLD and HOT are the values that the lowest and the highest glyph represent. */
struct shading {
	enum measure measure;
	uint64_t cold, hot;
};

static struct shading shading_of(const struct status *status, enum measure measure)
{
	uint64_t min = UNKNOWN, max = 0;

	if (measure == MEASURE_FILL)
		return (struct shading){ measure, 0, FULL_FILL };
	for (size_t i = 0; i < status->reading_count; i++) {
		uint64_t value = measure_of(&status->readings[i], measure);

		if (value && value != UNKNOWN) {
			min = min_u64(min, value);
			max = max_u64(max, value);
		}
	}
	min = min_u64(min, max);
	if (measure == MEASURE_HOLDS)
		return (struct shading){ measure, max, min };
	return (struct shading){ measure, min, max };
}

/* All measures except fill span orders of magnitude, so they use a logarithmic scale. */
static int level_of(const struct shading *shading, uint64_t value)
{
	if (shading->measure == MEASURE_FILL)
		return meter_level(value, FULL_FILL);
	if (shading->cold == shading->hot)
		return METER_LEVELS - 1;
	return (int)lround(log((double)value / (double)shading->cold) /
			   log((double)shading->hot / (double)shading->cold) * (METER_LEVELS - 1));
}

static void draw_cell(struct pen cell, const struct shading *shading, const struct reading *reading,
		      bool selected)
{
	uint64_t value = measure_of(reading, shading->measure);
	int width = pen_room(&cell);

	if (selected)
		pen_repeat(&cell, STYLE_SELECTED, "@", width);
	else if (buffer_has_trouble(reading))
		pen_repeat(&cell, STYLE_ALARM, "!", width);
	else if (reading->state == BUFFER_OFFLINE)
		pen_repeat(&cell, STYLE_FAINT, "x", width);
	else if (!value || value == UNKNOWN)
		pen_repeat(&cell, STYLE_FAINT, value ? "?" : "·", width);
	else
		pen_repeat(&cell, buffer_style(reading),
			   meter_glyph(
				   min_int(max_int(level_of(shading, value), 0), METER_LEVELS - 1)),
			   width);
}

static struct figure legend_figure(enum measure measure, uint64_t value)
{
	if (measure == MEASURE_FILL)
		return figure_percent(value, FULL_FILL);
	if (measure == MEASURE_HOLDS)
		return figure_duration(value);
	return measure == MEASURE_RATE ? format_rate(value) : format_size(value);
}

static void draw_legend(struct pen pen, const struct shading *shading, const struct list *list)
{
	static const char *const signs[][2] = {
		{ "!", "trouble" }, { "·", "none" }, { "x", "offline" }, { "?", "unknown" }
	};
	struct phrases phrases = { 0 };
	struct phrase *scale;

	list_draw_position(list, &pen);
	scale = phrases_add(&phrases, 0, measure_name(shading->measure), STYLE_PLAIN,
			    "%s ▁▂▃▄▅▆▇█ %s", legend_figure(shading->measure, shading->cold).text,
			    legend_figure(shading->measure, shading->hot).text);
	scale->lead_style = STYLE_STRONG;
	scale->click.action = ACTION_SORT;
	for (size_t i = 0; i < COUNT_OF(signs); i++)
		phrases_add(&phrases, 1 + (int)i, signs[i][0], STYLE_FAINT, "%s", signs[i][1])
			->lead_style = STYLE_PLAIN;
	phrases_draw(&phrases, pen);
}

/* Returns a power of two, so that rows begin at round CPU numbers. */
static int cells_across(int width, int cell_width)
{
	int across = GROUP;

	while (LABEL_WIDTH + 2 * across / GROUP * (GROUP * cell_width + 1) - 1 <= width)
		across *= 2;
	return across;
}

static int rows_for(size_t count, int across)
{
	return (int)((count + (size_t)across - 1) / (size_t)across);
}

static void draw_row(struct pen pen, const struct status *status, const struct shading *shading,
		     const struct list *list, size_t first, int cell_width)
{
	struct pen label = pen_take(&pen, LABEL_WIDTH);
	int cpu = status->readings[first].cpu;

	pen_format(&label, STYLE_FAINT, "%4zu", cpu >= 0 ? (size_t)cpu : first);
	for (size_t i = first; i < min_u64(first + list->across, list->count); i++) {
		struct pen cell = pen_take(&pen, cell_width);

		pen_hotspot(&cell, ACTION_PICK_ITEM, i);
		draw_cell(cell, shading, &status->readings[i], i == list->selected);
		pen_skip(&pen, (i - first) % GROUP == GROUP - 1);
	}
}

void heat_map_draw(const struct status *status, enum measure measure, struct list *list,
		   struct box *box, int max_rows)
{
	struct shading shading = shading_of(status, measure);
	size_t count = status->reading_count;
	int cell_width = WIDEST_CELL, across;

	while (cell_width > 1 &&
	       rows_for(count, cells_across(box->width, cell_width)) > max_rows / 2)
		cell_width--;
	across = cells_across(box->width, cell_width);
	list_fit(list, count, min_int(rows_for(count, across), max_rows - 1), across);
	draw_legend(box_next_row(box), &shading, list);
	for (size_t first = list->first; first < list_end(list); first += list->across)
		draw_row(box_next_row(box), status, &shading, list, first, cell_width);
}
