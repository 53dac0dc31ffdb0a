#include "ui/live/buffer_view.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/live/advice.h"
#include "ui/live/buffer_map.h"
#include "ui/live/gauges.h"
#include "ui/widgets/list.h"
#include "ui/widgets/meters.h"
#include "ui/widgets/phrases.h"

enum {
	ROOMY_ROWS = 14,
	MAX_MAP_LINES = 8,
};

struct buffer_view {
	struct live *live;
	struct words title; /* kept so that a closed buffer can still be named */
	int32_t cpu, tid;
	struct list records;
};

static void select_buffer(struct buffer_view *view, size_t index)
{
	const struct reading *reading = &view->live->status.readings[index];

	view->title = buffer_title(reading);
	view->cpu = reading->cpu;
	view->tid = reading->tid;
	view->records = (struct list){ .no_selection = true };
}

/*
 * Returns the index of the buffer's reading, or the number of readings if it is gone. Threads are
 * matched by tid, because their names can change. Sinks can only be matched by name.
 */
static size_t find(const struct buffer_view *view)
{
	const struct status *status = &view->live->status;

	for (size_t i = 0; i < status->reading_count; i++) {
		const struct reading *reading = &status->readings[i];

		if (reading->cpu == view->cpu && reading->tid == view->tid &&
		    (view->cpu >= 0 || view->tid >= 0 ||
		     strcmp(buffer_title(reading).text, view->title.text) == 0))
			return i;
	}
	return status->reading_count;
}

static void draw_title(struct pen pen, const struct status *status, const struct reading *reading)
{
	static const char *const costs[] = {
		[GAUGE_COUNTED] = "counted by the kernel",
		[GAUGE_TIMESTAMPS] = "from timestamps, without stopping",
		[GAUGE_CONTENTS] = "from contents, without stopping",
		[GAUGE_PUBLISH] = "by stopping the driver briefly",
	};
	struct phrases phrases = { 0 };

	pen_highlight(&pen, STYLE_HEADING);
	phrases_add(&phrases, 0, "", STYLE_PLAIN, " %s", buffer_title(reading).text)->shortest = 24;
	phrases_add(&phrases, 0, "", STYLE_PLAIN, "%s%s", buffer_state_word(status, reading),
		    reading->state == BUFFER_STOPPED ? " by the driver" : "");
	phrases_add(&phrases, 2, "generation", STYLE_PLAIN, "%" PRIu32, reading->generation);
	phrases_add(&phrases, 1, "gauge", STYLE_PLAIN, "%s ", costs[reading->method])->right = true;
	phrases_draw(&phrases, pen);
}

static void draw_figures(struct box *box, const struct reading *reading)
{
	struct phrases first = { 0 }, second = { 0 };
	struct words flags = buffer_flags(reading, false);
	struct pen pen = box_next_row(box);

	phrases_add(&first, 0, "unsaved", STYLE_STRONG, "%s of %s",
		    format_size(reading->unsaved).text, format_size(reading->size).text);
	phrases_add(&first, 0, "holds", STYLE_STRONG, "%s",
		    figure_duration(reading->holds_ns).text);
	phrases_add(&first, 0, "rate", STYLE_STRONG, "%s",
		    figure_tally(reading->bytes_per_s, format_rate).text);
	phrases_draw(&first, pen_take(&pen, 56));
	meter_trend(pen_take(&pen, TREND_POINTS), reading->trend,
		    min_u64(reading->trend_count, TREND_POINTS));
	phrases_add(&second, 0, "wrapped", STYLE_STRONG, "%s", buffer_laps(reading, false).text);
	phrases_add(&second, 0, "lost", reading->lost.value ? STYLE_WARNING : STYLE_STRONG, "%s",
		    figure_tally(reading->lost, format_size).text);
	phrases_add(&second, 0, "flags", buffer_has_trouble(reading) ? STYLE_BAD : STYLE_STRONG,
		    "%s", flags.text[0] ? flags.text : "none");
	phrases_draw(&second, box_next_row(box));
}

static struct words format_aux_flags(uint32_t flags)
{
	static const struct {
		uint32_t bit;
		const char *name;
	} names[] = {
		{ PERF_AUX_FLAG_TRUNCATED, "TRUNCATED" },
		{ PERF_AUX_FLAG_PARTIAL, "PARTIAL" },
		{ PERF_AUX_FLAG_COLLISION, "COLLISION" },
		{ PERF_AUX_FLAG_OVERWRITE, "OVERWRITE" },
		{ AUX_FLAG_RAW, "RAW" },
	};
	struct words words = { "" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (flags & names[i].bit)
			text_append(words.text, sizeof(words.text), "%s ", names[i].name);
		flags &= ~names[i].bit;
	}
	if (flags)
		text_append(words.text, sizeof(words.text), "%#" PRIx32, flags);
	return words;
}

static void draw_record(struct pen pen, const struct aux_event *event)
{
	bool serious = event->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);

	pen_format(&pen, STYLE_PLAIN, "%9" PRIu64 ".%06" PRIu64 " %#12" PRIx64 " %#10" PRIx64 "  ",
		   event->time_ns / NS_PER_S, event->time_ns % NS_PER_S / NS_PER_US, event->offset,
		   event->size);
	pen_text(&pen, serious ? STYLE_BAD : STYLE_PLAIN, format_aux_flags(event->flags).text);
}

static void draw_records(struct buffer_view *view, struct box box, const struct reading *reading)
{
	size_t count = min_u64(reading->recent_count, RECENT_AUX_EVENTS);
	struct pen heading = box_next_row(&box);

	list_fit(&view->records, count, box.rows, 1);
	if (view->live->status.sampled) {
		pen_text(&heading, STYLE_FAINT, "Sampled stacks have no AUX records.");
		return;
	}
	pen_highlight(&heading, STYLE_HEADING);
	list_draw_position(&view->records, &heading);
	pen_format(&heading, STYLE_HEADING, "%16s %12s %10s  FLAGS", "AUX RECORD AT", "OFFSET",
		   "SIZE");
	if (!count)
		box_wrap(&box, STYLE_FAINT, "The driver has not sent any AUX records yet.");
	for (size_t i = view->records.first; i < list_end(&view->records); i++)
		draw_record(box_next_row(&box), &reading->recent[count - 1 - i]);
}

static int map_lines(int rows)
{
	int lines = 1;

	while (lines < MAX_MAP_LINES && 2 * lines * 2 <= (rows - 4) * 2 / 5)
		lines *= 2;
	return lines;
}

static void draw(void *state, struct box box)
{
	struct buffer_view *view = state;
	const struct status *status = &view->live->status;
	size_t index = find(view);
	bool roomy = box.rows >= ROOMY_ROWS;
	int lines = map_lines(box.rows);
	const struct reading *reading;
	struct pen pen;

	if (index == status->reading_count) {
		pen = box_next_row(&box);
		pen_format(&pen, STYLE_FAINT, "The buffer of %s is gone.", view->title.text);
		return;
	}
	reading = &status->readings[index];
	draw_title(box_next_row(&box), status, reading);
	draw_figures(&box, reading);
	if (roomy) {
		pen = box_next_row(&box);
		pen_text(&pen, STYLE_ACCENT, advise_on_buffer(status, reading).text);
	}
	buffer_map_draw(status, reading, &box, lines);
	box_take_top(&box, roomy);
	draw_records(view, box, reading);
}

static bool act(void *state, struct intent intent)
{
	struct buffer_view *view = state;
	size_t count = view->live->status.reading_count;

	if (intent.action != ACTION_LEFT && intent.action != ACTION_RIGHT)
		return list_move(&view->records, intent);
	if (count)
		select_buffer(view, (find(view) + (intent.action == ACTION_RIGHT ? 1 : count - 1)) %
					    count);
	return true;
}

struct view buffer_view_new(struct live *live, size_t reading)
{
	static const struct view_ops ops = { .name = "Buffer",
					     .scope = SCOPE_BUFFER,
					     .shows_gauges = true,
					     .draw = draw,
					     .act = act,
					     .free = free };
	struct buffer_view *view = must_alloc(1, sizeof(*view));

	view->live = live;
	select_buffer(view, reading);
	return (struct view){ &ops, view };
}
