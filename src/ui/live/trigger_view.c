#include "ui/live/trigger_view.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/live/function_picker.h"
#include "ui/widgets/list.h"
#include "ui/widgets/meters.h"
#include "ui/widgets/table.h"

enum {
	COLUMN_ID,
	COLUMN_SPEC,
	COLUMN_METHOD,
	COLUMN_COST,
	COLUMN_HITS,
	COLUMN_FIRED,
	COLUMN_SUPPRESSED,
	COLUMN_LOST,
	COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	[COLUMN_ID] = { "#", 3, 0, 0, true },
	[COLUMN_SPEC] = { "TRIGGER", 20, 70, 0, false },
	[COLUMN_METHOD] = { "BY", 12, 0, 3, false },
	[COLUMN_COST] = { "COST", 4, 0, 2, true },
	[COLUMN_HITS] = { "HITS", 6, 0, 0, true },
	[COLUMN_FIRED] = { "FIRED", 6, 0, 0, true },
	[COLUMN_SUPPRESSED] = { "SUPPRESSED", 10, 0, 0, true },
	[COLUMN_LOST] = { "LOST", 6, 0, 1, true },
};

struct trigger_view {
	struct live *live;
	struct list list;
	uint32_t newest_id; /* the newest trigger that the view has shown */
};

static enum style method_style(const struct trigger_status *trigger)
{
	if (trigger_has_failed(trigger))
		return STYLE_BAD;
	return trigger_is_waiting(trigger) || trigger->reason[0] ? STYLE_WARNING : STYLE_FAINT;
}

static struct figure cost_figure(const struct trigger_status *trigger)
{
	if (trigger->cost_ppm == UNKNOWN || trigger->state == TRIGGER_SPENT)
		return (struct figure){ "-" };
	return figure_percent(trigger->cost_ppm, PPM);
}

static void draw_row(const struct table *table, struct pen row,
		     const struct trigger_status *trigger)
{
	table_text(table, &row, COLUMN_ID, STYLE_FAINT, figure_number(trigger->id).text);
	table_text(table, &row, COLUMN_SPEC, STYLE_PLAIN, trigger->spec);
	if (trigger->state == TRIGGER_ARMED || trigger_has_failed(trigger))
		table_text(table, &row, COLUMN_METHOD, method_style(trigger), trigger->method);
	else
		table_text(table, &row, COLUMN_METHOD, STYLE_WARNING,
			   trigger_state_name(trigger->state));
	table_text(table, &row, COLUMN_COST,
		   trigger_cost_ppm(trigger) > COSTLY_PPM ? STYLE_BAD : STYLE_PLAIN,
		   cost_figure(trigger).text);
	table_text(table, &row, COLUMN_HITS, STYLE_PLAIN, figure_count(trigger->hits).text);
	table_text(table, &row, COLUMN_FIRED, STYLE_STRONG, figure_count(trigger->fired).text);
	table_text(table, &row, COLUMN_SUPPRESSED, STYLE_PLAIN,
		   figure_count(trigger->suppressed).text);
	table_text(table, &row, COLUMN_LOST, trigger->lost ? STYLE_BAD : STYLE_PLAIN,
		   figure_count(trigger->lost).text);
}

/* Bars use a log2 scale. Otherwise the few slow calls would be invisible beside the fast ones. */
static uint64_t bar_length(uint64_t count)
{
	return count ? 64 - (uint64_t)__builtin_clzll(count) : 0;
}

static void draw_bucket(const struct trigger_status *trigger, unsigned bucket, uint64_t longest_bar,
			struct pen pen)
{
	bool fires = bucket + 1 == DURATION_BUCKETS ||
		     duration_floor(bucket + 1) > trigger->threshold_ns;
	struct pen label = pen_take(&pen, 11), count = pen_take(&pen, 9), mark = pen_take(&pen, 9);
	uint64_t longer = 0;

	for (unsigned i = bucket; i < DURATION_BUCKETS; i++)
		longer += trigger->durations[i];
	pen_right(&label, STYLE_PLAIN, figure_duration(duration_floor(bucket)).text);
	pen_right(&count, STYLE_STRONG, figure_count(trigger->durations[bucket]).text);
	pen_right(&mark, STYLE_FAINT, figure_count(longer).text);
	pen_text(&pen, STYLE_WARNING, fires ? " > " : "   ");
	meter_bar(pen_take(&pen, 60), fires ? STYLE_WARNING : STYLE_ACCENT,
		  bar_length(trigger->durations[bucket]), longest_bar);
}

static void draw_durations(const struct trigger_status *trigger, struct box box)
{
	unsigned first = DURATION_BUCKETS, last = 0;
	uint64_t longest_bar = 0;
	struct pen pen;

	for (unsigned i = 0; i < DURATION_BUCKETS; i++) {
		first = trigger->durations[i] && i < first ? i : first;
		last = trigger->durations[i] ? i : last;
		longest_bar = max_u64(longest_bar, bar_length(trigger->durations[i]));
	}
	if (!longest_bar) {
		box_wrap(&box, STYLE_FAINT, "No call has been timed yet.");
		return;
	}
	pen = box_next_row(&box);
	pen_highlight(&pen, STYLE_HEADING);
	pen_format(&pen, STYLE_HEADING, "%11s%9s%9s   longest %s; > may fire; log scale", "FROM",
		   "CALLS", "OR MORE", figure_duration(trigger->longest_ns).text);
	/* If the rows do not all fit, keep the slowest buckets. */
	first = (unsigned)max_int((int)first, (int)last + 1 - box.rows);
	for (unsigned i = first; i <= last; i++)
		draw_bucket(trigger, i, longest_bar, box_next_row(&box));
}

static uint32_t newest_id(const struct status *status)
{
	return status->trigger_count ? status->triggers[status->trigger_count - 1].id : 0;
}

static void draw(void *state, struct box box)
{
	struct trigger_view *view = state;
	const struct status *status = &view->live->status;
	struct table table = table_of(columns, COLUMN_COUNT);
	struct box rows;

	table_fit(&table, box.width);
	table_heading(&table, box_next_row(&box), COLUMN_COUNT, "");
	rows = box_take_top(&box, min_int((int)status->trigger_count, max_int(box.rows / 2, 1)));
	if (newest_id(status) > view->newest_id) {
		view->newest_id = newest_id(status);
		view->list.selected = status->trigger_count - 1;
	}
	list_fit(&view->list, status->trigger_count, rows.rows, 1);
	for (size_t i = view->list.first; i < list_end(&view->list); i++)
		draw_row(&table, list_row(&view->list, &rows, i), &status->triggers[i]);
	box_next_row(&box);
	if (status->trigger_count && status->triggers[view->list.selected].reason[0]) {
		box_wrap(&box, STYLE_WARNING, status->triggers[view->list.selected].reason);
		box_next_row(&box);
	}
	if (!status->trigger_count)
		box_wrap(&box, STYLE_FAINT,
			 "No triggers. Press a to choose one of the target's functions or USDT "
			 "probes, or A to type loop:50ms, syscall:20ms, runqueue:10ms, "
			 "slow:2ms:NAME, stuck:1s:NAME, call:NAME, tracepoint:GROUP:NAME, "
			 "every:1s, fill:50%, crash or exit.");
	else if (status->triggers[view->list.selected].threshold_ns)
		draw_durations(&status->triggers[view->list.selected], box);
}

static bool act(void *state, struct intent intent)
{
	struct trigger_view *view = state;
	const struct status *status = &view->live->status;
	struct request request = { .kind = REQUEST_REMOVE_TRIGGER };

	if (intent.action == ACTION_ADD) {
		screen_push(view->live->screen, function_picker_new(view->live));
	} else if (intent.action == ACTION_ADD_TYPED) {
		screen_ask(
			view->live->screen,
			&(struct question){ .label = "Trigger:",
					    .tip = "loop:50ms syscall:20ms slow:2ms:NAME every:1s",
					    .answer = live_add_trigger,
					    .context = view->live });
	} else if (intent.action == ACTION_DELETE && view->list.selected < status->trigger_count) {
		text_format(request.text, sizeof(request.text), "%" PRIu32,
			    status->triggers[view->list.selected].id);
		live_submit(view->live, &request);
	} else {
		return intent.action == ACTION_TRIGGERS || list_move(&view->list, intent);
	}
	return true;
}

struct view trigger_view_new(struct live *live)
{
	static const struct view_ops ops = {
		.name = "Triggers", .scope = SCOPE_TRIGGERS, .draw = draw, .act = act, .free = free
	};
	struct trigger_view *view = must_alloc(1, sizeof(*view));

	view->live = live;
	view->newest_id = newest_id(&live->status);
	return (struct view){ &ops, view };
}
