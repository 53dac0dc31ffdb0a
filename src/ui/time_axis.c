#include "ui/time_axis.h"

#include <inttypes.h>

#include "base/text.h"

enum {
	LEAST_TICK_CELLS = 14
};

struct time_axis time_axis_over(struct period period, uint64_t trigger_ns, bool untimed)
{
	uint64_t reach = period_length(period);
	struct time_axis axis = { period, 0, period.from_ns, UNKNOWN, untimed };

	if (!untimed && trigger_ns != UNKNOWN && excess(trigger_ns, period.to_ns) <= reach &&
	    excess(period.from_ns, trigger_ns) <= reach) {
		axis.zero_ns = axis.trigger_ns = trigger_ns;
		axis.period.from_ns = min_u64(period.from_ns, trigger_ns);
		axis.period.to_ns = max_u64(period.to_ns, trigger_ns);
	}
	axis.period.to_ns = max_u64(axis.period.to_ns, axis.period.from_ns + 1);
	return axis;
}

static uint64_t length_of(const struct time_axis *axis)
{
	return max_u64(period_length(axis->period), 1);
}

int time_axis_cell(const struct time_axis *axis, uint64_t time_ns)
{
	uint64_t offset = min_u64(excess(time_ns, axis->period.from_ns), length_of(axis) - 1);

	return (int)scale(offset, (uint64_t)axis->width, length_of(axis));
}

struct period time_axis_period(const struct time_axis *axis, int cell)
{
	uint64_t from = scale(length_of(axis), (uint64_t)cell, (uint64_t)axis->width);
	uint64_t to = scale(length_of(axis), (uint64_t)cell + 1, (uint64_t)axis->width);

	return (struct period){ axis->period.from_ns + from,
				axis->period.from_ns + max_u64(to, from + 1) };
}

static struct figure figure_to_step(const struct time_axis *axis, uint64_t time_ns, uint64_t step)
{
	static const char *const units[] = { " ns", " µs", " ms", " s" };
	uint64_t distance = max_u64(time_ns, axis->zero_ns) - min_u64(time_ns, axis->zero_ns);
	struct figure figure = { "0" };
	uint64_t unit = 1, last_digit;
	size_t name = 0;
	int decimals = 0;

	for (; !axis->untimed && name + 1 < COUNT_OF(units) && distance / unit >= 1000; name++)
		unit *= 1000;
	for (last_digit = unit; last_digit > step && last_digit > 1; last_digit /= 10)
		decimals++;
	if (!distance)
		return figure;
	text_format(figure.text, sizeof(figure.text), "%c%" PRIu64,
		    time_ns < axis->zero_ns ? '-' : '+', distance / unit);
	if (decimals)
		text_append(figure.text, sizeof(figure.text), ".%0*" PRIu64, decimals,
			    distance % unit / last_digit);
	text_append(figure.text, sizeof(figure.text), "%s", axis->untimed ? "" : units[name]);
	return figure;
}

struct figure time_axis_figure(const struct time_axis *axis, uint64_t time_ns)
{
	return figure_to_step(axis, time_ns, period_length(time_axis_period(axis, 0)));
}

/* 1, 2 or 5, times a power of ten. */
static uint64_t round_step(uint64_t least)
{
	uint64_t power = 1;

	while (least / 10 >= power)
		power *= 10;
	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

void time_axis_draw(const struct time_axis *axis, struct pen pen)
{
	uint64_t step = round_step(
		scale(length_of(axis), LEAST_TICK_CELLS, (uint64_t)max_int(axis->width, 32)));
	uint64_t from = axis->period.from_ns, trigger = axis->trigger_ns;
	uint64_t offset = from < axis->zero_ns ? (axis->zero_ns - from) % step
					       : (step - (from - axis->zero_ns) % step) % step;
	struct pen mark = pen;

	for (; offset < length_of(axis); offset += step) {
		struct figure figure = figure_to_step(axis, from + offset, step);
		struct pen tick = pen;

		pen_skip(&tick, time_axis_cell(axis, from + offset));
		if (from + offset == trigger)
			continue;
		pen_text(&tick, STYLE_FAINT, "│");
		if (pen_room(&tick) >= canvas_width(pen.canvas, figure.text))
			pen_text(&tick, STYLE_FAINT, figure.text);
		if (offset > UNKNOWN - step)
			break;
	}
	if (trigger < from || trigger > axis->period.to_ns || trigger == UNKNOWN)
		return;
	pen_skip(&mark, time_axis_cell(axis, trigger));
	pen_text(&mark, STYLE_BAD, pen_room(&mark) > 8 ? "▼trigger" : "▼");
}

struct occupant lane_occupant(const struct lane *lane, struct period period)
{
	struct occupant occupant = { 0 };
	uint64_t most = 0;

	for (size_t i = lane_seek(lane, period.from_ns);
	     i < lane->count && lane->slices[i].period.from_ns < period.to_ns; i++) {
		const struct slice *slice = &lane->slices[i];
		uint64_t overlap = period_overlap(slice->period, period);

		occupant.count += slice->count;
		occupant.gap |= slice->gap;
		if (overlap > most) {
			most = overlap;
			occupant.slice = slice;
		}
	}
	return occupant;
}
