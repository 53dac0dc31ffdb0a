#include "ui/browser/time_axis.h"

#include <inttypes.h>

#include "base/text.h"

enum {
	TICK_ROOM = 5,
	TRIGGER_CELLS = 8,
};

struct time_axis time_axis_over(struct period period, uint64_t trigger_ns, bool untimed)
{
	uint64_t reach = period_length(period);
	struct time_axis axis = { period, 0, period.from_ns, UNKNOWN, untimed };

	if (!untimed && trigger_ns != UNKNOWN && sub_sat(trigger_ns, period.to_ns) <= reach &&
	    sub_sat(period.from_ns, trigger_ns) <= reach) {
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
	uint64_t offset = min_u64(sub_sat(time_ns, axis->period.from_ns), length_of(axis) - 1);

	return (int)scale(offset, (uint64_t)axis->width, length_of(axis));
}

struct period time_axis_period(const struct time_axis *axis, int cell)
{
	uint64_t from = scale(length_of(axis), (uint64_t)cell, (uint64_t)axis->width);
	uint64_t to = scale(length_of(axis), (uint64_t)cell + 1, (uint64_t)axis->width);

	return (struct period){ axis->period.from_ns + from,
				axis->period.from_ns + max_u64(to, from + 1) };
}

/* Formats NS with enough digits to distinguish multiples of STEP. */
static struct figure figure_to_step(const struct time_axis *axis, const char *sign, uint64_t ns,
				    uint64_t step)
{
	static const char *const units[] = { " ns", " µs", " ms", " s" };
	uint64_t unit = 1, last_digit;
	struct figure figure;
	size_t name = 0;
	int decimals = 0;

	for (; !axis->untimed && name + 1 < COUNT_OF(units) && ns / unit >= 1000; name++)
		unit *= 1000;
	for (last_digit = unit; last_digit > step && last_digit > 1; last_digit /= 10)
		decimals++;
	ns += min_u64(last_digit / 2, UNKNOWN - ns);
	text_format(figure.text, sizeof(figure.text), "%s%" PRIu64, sign, ns / unit);
	if (decimals)
		text_append(figure.text, sizeof(figure.text), ".%0*" PRIu64, decimals,
			    ns % unit / last_digit);
	text_append(figure.text, sizeof(figure.text), "%s", axis->untimed ? "" : units[name]);
	return figure;
}

static struct figure figure_moment(const struct time_axis *axis, uint64_t time_ns, uint64_t step)
{
	if (time_ns == axis->zero_ns)
		return (struct figure){ "0" };
	return time_ns < axis->zero_ns ? figure_to_step(axis, "-", axis->zero_ns - time_ns, step)
				       : figure_to_step(axis, "+", time_ns - axis->zero_ns, step);
}

struct figure time_axis_figure(const struct time_axis *axis, uint64_t time_ns)
{
	return figure_moment(axis, time_ns, period_length(time_axis_period(axis, 0)));
}

struct figure time_axis_length(const struct time_axis *axis, struct period period)
{
	return figure_to_step(axis, "", period_length(period), period_length(period) / 100);
}

/* Returns the smallest step of 1, 2 or 5 times a power of ten that leaves room for the labels. */
static uint64_t tick_step(const struct time_axis *axis, const struct canvas *canvas)
{
	uint64_t step = 1;

	for (int i = 0; step <= length_of(axis) / 3; i++) {
		int first =
			canvas_width(canvas, figure_moment(axis, axis->period.from_ns, step).text);
		int last = canvas_width(canvas, figure_moment(axis, axis->period.to_ns, step).text);

		if (time_axis_cell(axis, axis->period.from_ns + step) >=
		    max_int(first, last) + TICK_ROOM)
			break;
		step = i % 3 == 1 ? step / 2 * 5 : step * 2;
	}
	return step;
}

/* Draws the trigger mark, and returns a pen on the cells that it uses, if any. */
static struct pen draw_trigger(const struct time_axis *axis, struct pen pen)
{
	int cell = time_axis_cell(axis, axis->trigger_ns);
	bool leads = cell + TRIGGER_CELLS <= axis->width;
	struct pen taken;

	if (axis->trigger_ns < axis->period.from_ns || axis->trigger_ns > axis->period.to_ns)
		return (struct pen){ 0 };
	pen_skip(&pen, leads ? cell : cell + 1 - TRIGGER_CELLS);
	taken = pen;
	pen_text(&pen, STYLE_BAD, leads ? "▼trigger" : "trigger▼");
	taken.end = pen.x;
	return taken;
}

void time_axis_draw(const struct time_axis *axis, struct pen pen)
{
	uint64_t step = tick_step(axis, pen.canvas), from = axis->period.from_ns;
	uint64_t offset = from < axis->zero_ns ? (axis->zero_ns - from) % step
					       : (step - (from - axis->zero_ns) % step) % step;
	struct pen taken = draw_trigger(axis, pen);

	for (; offset < length_of(axis); offset += min_u64(step, length_of(axis) - offset)) {
		struct figure figure = figure_moment(axis, from + offset, step);
		int width = 1 + canvas_width(pen.canvas, figure.text);
		struct pen tick = pen;

		pen_skip(&tick, time_axis_cell(axis, from + offset));
		if (pen_room(&tick) >= width && (tick.x + width < taken.x || tick.x >= taken.end))
			pen_format(&tick, STYLE_FAINT, "│%s", figure.text);
	}
}

struct occupant span_row_occupant(const struct span_row *span_row, struct period period)
{
	struct occupant occupant = { 0 };
	uint64_t max = 0;

	for (size_t i = span_row_seek(span_row, period.from_ns);
	     i < span_row->count && span_row->slices[i].period.from_ns < period.to_ns; i++) {
		const struct slice *slice = &span_row->slices[i];
		uint64_t overlap = period_overlap(slice->period, period);

		occupant.count += slice->count;
		occupant.gap |= slice->gap;
		if (overlap > max) {
			max = overlap;
			occupant.slice = slice;
		}
	}
	return occupant;
}
