#include "ui/live/header.h"

#include <inttypes.h>

#include "base/text.h"
#include "ui/live/tuner.h"
#include "ui/widgets/meters.h"
#include "ui/widgets/phrases.h"

enum {
	ROOMY_ROWS = 18, /* with this many rows, a blank row follows the header */
	MAX_TROUBLE_ROWS = 2,
};

static void add_state(struct phrases *phrases, const struct status *status)
{
	if (status->state == RECORDING_TRACING)
		phrases_add(phrases, 0, "", STYLE_GOOD, status->sampled ? "sampling" : "tracing");
	else if (status->state == RECORDING_PAUSED)
		phrases_add(phrases, 0, "", STYLE_ALARM, " paused ");
	else if (status->state != RECORDING_TARGET_ENDED)
		phrases_add(phrases, 0, "", STYLE_WARNING, "stopping");
	else if (status->exit_status >= 0)
		phrases_add(phrases, 0, "", STYLE_WARNING, "ended (%d)", status->exit_status);
	else
		phrases_add(phrases, 0, "", STYLE_WARNING, "ended");
}

static void draw_subject(const struct status *status, const struct tuning *goal, struct pen pen)
{
	uint64_t seconds = status->elapsed_ns / NS_PER_S;
	const char *mode = mode_name(status->tuning.mode);
	struct phrases phrases = { 0 };
	struct phrase *phrase;

	phrases_add(&phrases, 5, "", STYLE_ACCENT, "auxtop");
	phrases_add(&phrases, 0, "", STYLE_STRONG, "%s", status->event)->shortest = 12;
	if (status->sampled)
		phrases_add(&phrases, status->state == RECORDING_TRACING ? 4 : 1, "", STYLE_PLAIN,
			    "sampled stacks");
	if (goal->mode == status->tuning.mode)
		phrase = phrases_add(&phrases, 1, "", STYLE_PLAIN, "%s mode", mode);
	else
		phrase = phrases_add(&phrases, 1, "", STYLE_WARNING, "%s→%s mode", mode,
				     mode_name(goal->mode));
	phrase->click.action = ACTION_MODE;
	phrases_add(&phrases, 2, "", STYLE_PLAIN, "%s", status->target)->shortest = 16;
	phrases_add(&phrases, 3, "", STYLE_FAINT, "%02" PRIu64 ":%02" PRIu64 ":%02" PRIu64,
		    seconds / 3600, seconds / 60 % 60, seconds % 60)
		->right = true;
	add_state(&phrases, status);
	phrases_draw(&phrases, pen);
}

static void add_knob(struct phrases *phrases, int rank, const struct status *status,
		     const struct tuning *goal, enum knob knob)
{
	uint64_t value = knob_value(&status->tuning, knob), wanted = knob_value(goal, knob);
	const char *name = knob_name(knob);
	struct phrase *phrase;

	if (value != wanted)
		phrase = phrases_add(phrases, 0, name, STYLE_WARNING, "%s→%s",
				     knob_figure(knob, value).text, knob_figure(knob, wanted).text);
	else if (value && (knob != KNOB_SAMPLE || knob_applies(status, knob)))
		phrase = phrases_add(phrases, rank, name, STYLE_STRONG, "%s",
				     knob_figure(knob, value).text);
	else if (knob == KNOB_RATE)
		phrase = phrases_add(phrases, rank, "period", STYLE_STRONG, "%" PRIu64,
				     status->period);
	else
		return;
	phrase->click = (struct intent){ ACTION_TYPE_SETTING, 1 + (size_t)knob };
}

static struct figure share(uint64_t used, uint64_t limit)
{
	struct figure figure = format_size(used);

	if (limit && limit != UNKNOWN)
		text_append(figure.text, sizeof(figure.text), "/%s", format_size(limit).text);
	return figure;
}

static void draw_sizes(const struct status *status, const struct tuning *goal, struct pen pen)
{
	bool sample_counts = status->sampled || status->tuning.mode == MODE_SAMPLE;
	struct phrases phrases = { 0 };

	add_knob(&phrases, 0, status, goal, KNOB_BUFFER);
	add_knob(&phrases, 2, status, goal, KNOB_SNAPSHOT);
	add_knob(&phrases, sample_counts ? 1 : 7, status, goal, sample_knob(status));
	if (status->sampled && status->call_graph[0])
		phrases_add(&phrases, 3, "stacks", STYLE_PLAIN, "%s%s%s", status->call_graph,
			    status->stack_size ? "," : "",
			    status->stack_size ? format_size(status->stack_size).text : "");
	phrases_add(&phrases, 5, "locked", STYLE_PLAIN, "%s",
		    share(status->locked_bytes, status->locked_limit).text);
	phrases_add(&phrases, 0, "", STYLE_PLAIN, "%s", "")->right = true;
	if (status->refused)
		phrases_add(&phrases, 6, "", STYLE_WARNING, "%" PRIu64 " refused", status->refused);
	if (status->queued)
		phrases_add(&phrases, 3, "", STYLE_WARNING, "%" PRIu64 " queued", status->queued);
	if (pen_room(&pen) >= 80)
		phrases_add(&phrases, 4, "ring", STYLE_PLAIN, "%" PRIu64 " file%s %s",
			    status->ring_files, plural(status->ring_files),
			    share(status->ring_bytes, status->ring_quota).text);
	else
		phrases_add(&phrases, 4, "ring", STYLE_PLAIN, "%s",
			    share(status->ring_bytes, status->ring_quota).text);
	phrases_draw(&phrases, pen);
}

static void draw_triggers(const struct status *status, struct pen pen)
{
	uint64_t fired = 0, suppressed = status->outranked, waiting = 0, failed = 0, cost_ppm = 0;
	struct phrases phrases = { 0 };
	struct phrase *first;

	for (uint32_t i = 0; i < status->trigger_count; i++) {
		fired += status->triggers[i].fired;
		suppressed += status->triggers[i].suppressed;
		cost_ppm += trigger_cost_ppm(&status->triggers[i]);
		waiting += trigger_is_waiting(&status->triggers[i]);
		failed += trigger_has_failed(&status->triggers[i]);
	}
	first = phrases_add(&phrases, 0, "trigger", STYLE_STRONG, "%s", status->triggers[0].spec);
	first->shortest = 16;
	first->click.action = ACTION_TRIGGERS;
	if (status->trigger_count > 1)
		phrases_add(&phrases, 2, "", STYLE_PLAIN, "and %" PRIu32 " more",
			    status->trigger_count - 1);
	if (failed)
		phrases_add(&phrases, 0, "", STYLE_BAD, "%" PRIu64 " failed", failed);
	if (waiting)
		phrases_add(&phrases, 1, "", STYLE_WARNING, "%" PRIu64 " waiting", waiting);
	if (cost_ppm > COSTLY_PPM)
		phrases_add(&phrases, 0, "cost", STYLE_BAD, "%s",
			    figure_percent(min_u64(cost_ppm, PPM), PPM).text);
	phrases_add(&phrases, 0, "fired", STYLE_STRONG, "%s", figure_count(fired).text);
	phrases_add(&phrases, 0, "suppressed", suppressed ? STYLE_WARNING : STYLE_STRONG, "%s",
		    figure_count(suppressed).text);
	phrases_draw(&phrases, pen);
}

void header_draw(const struct status *status, const struct tuning *goal, struct box *box)
{
	char trouble[sizeof(status->trouble) + 32];
	struct box rows;

	draw_subject(status, goal, box_next_row(box));
	draw_sizes(status, goal, box_next_row(box));
	if (status->trigger_count)
		draw_triggers(status, box_next_row(box));
	if (!status->trouble[0] && !status->stacks.advice[0]) {
		box_take_top(box, box->rows >= ROOMY_ROWS);
		return;
	}
	if (status->trouble[0])
		text_format(trouble, sizeof(trouble), "! not saving: %s", status->trouble);
	else
		text_format(trouble, sizeof(trouble), "! %s", status->stacks.advice);
	rows = box_take_top(box, min_int(box_wrap_rows(box, trouble), MAX_TROUBLE_ROWS));
	box_wrap(&rows, status->trouble[0] ? STYLE_BAD : STYLE_WARNING, trouble);
}
