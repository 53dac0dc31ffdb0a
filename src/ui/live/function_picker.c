#include "ui/live/function_picker.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "app/control/function_list.h"
#include "base/memory.h"
#include "base/text.h"
#include "ui/widgets/list.h"

struct function_picker {
	struct live *live;
	char filter[128];
	struct job *listing;
	struct list list;
};

static bool set_filter(void *context, const char *text, struct error *err)
{
	struct function_picker *picker = context;

	(void)err;
	text_copy(picker->filter, sizeof(picker->filter), text);
	job_drop(&picker->listing);
	picker->listing = function_list_start(picker->live->feed.ring, picker->filter);
	picker->list = (struct list){ 0 };
	return true;
}

static void draw_heading(const struct function_picker *picker, struct pen pen)
{
	const struct function_list *functions = job_result(picker->listing);
	char state[128] = "";

	if (picker->filter[0])
		text_format(state, sizeof(state), "  /%.40s", picker->filter);
	if (functions && functions->left_out)
		text_append(state, sizeof(state), "  %" PRIu64 " more; press / to search",
			    functions->left_out);
	pen_highlight(&pen, STYLE_HEADING);
	list_draw_position(&picker->list, &pen);
	pen_right(&pen, STYLE_HEADING, state);
	pen_text(&pen, STYLE_HEADING, "  FUNCTION OR USDT PROBE");
}

static void draw_empty(const struct function_picker *picker, struct box box)
{
	if (job_state(picker->listing) == JOB_RUNNING)
		box_wrap(&box, STYLE_FAINT, "Reading symbols…");
	else if (!job_result(picker->listing))
		box_wrap(&box, STYLE_BAD, picker->listing->err.cause);
	else if (picker->filter[0])
		box_wrap(&box, STYLE_FAINT, "No function matches. It may be inlined, or stripped.");
	else
		box_wrap(&box, STYLE_FAINT,
			 "No single program is being traced. When tracing whole CPUs, press / to "
			 "search all programs that are "
			 "running.");
}

static void draw(void *state, struct box box)
{
	struct function_picker *picker = state;
	const struct function_list *functions = job_result(picker->listing);
	struct pen heading = box_next_row(&box);

	list_fit(&picker->list, functions ? functions->count : 0, box.rows, 1);
	draw_heading(picker, heading);
	if (!functions || !functions->count) {
		draw_empty(picker, box);
		return;
	}
	for (size_t i = picker->list.first; i < list_end(&picker->list); i++) {
		struct pen row = list_row(&picker->list, &box, i);

		pen_skip(&row, 2);
		pen_right(&row, STYLE_FAINT, functions->items[i].object);
		row.end--;
		pen_text(&row, STYLE_PLAIN, functions->items[i].name);
	}
}

/* Closing the picker returns to the Triggers view, which shows the new trigger's durations. */
static bool add_trigger(void *context, const char *text, struct error *err)
{
	struct live *live = context;

	if (!live_add_trigger(live, text, err))
		return false;
	screen_pop(live->screen);
	return true;
}

/* Returns the probe that, by its name, ends the span that START begins; or NULL. */
static const struct listed_function *find_end(const struct function_list *functions,
					      const struct listed_function *start)
{
	static const char *const pairs[][2] = {
		{ "start", "done" }, { "start", "end" }, { "begin", "end" }, { "entry", "return" }
	};
	char wanted[LONGEST_TRIGGER];

	for (size_t i = 0; i < COUNT_OF(pairs); i++) {
		size_t stem = sub_sat(strlen(start->name), strlen(pairs[i][0]));

		if (strcmp(start->name + stem, pairs[i][0]) != 0)
			continue;
		text_format(wanted, sizeof(wanted), "%.*s%s", (int)stem, start->name, pairs[i][1]);
		for (size_t k = 0; k < functions->count; k++)
			if (!strcmp(functions->items[k].name, wanted) &&
			    !strcmp(functions->items[k].object, start->object))
				return &functions->items[k];
	}
	return NULL;
}

static void choose(const struct function_picker *picker)
{
	const struct function_list *functions = job_result(picker->listing);
	const struct listed_function *function = &functions->items[picker->list.selected];
	bool is_probe = text_starts(function->name, USDT_PREFIX);
	const struct listed_function *end = is_probe ? find_end(functions, function) : NULL;
	const char *tip = end        ? "change 1ms"
			  : is_probe ? "fires at every hit"
				     : "change 1ms, or type call:NAME";
	char start[LONGEST_TRIGGER];

	text_format(start, sizeof(start), "%s%s@%s",
		    end        ? "between:1ms:"
		    : is_probe ? ""
			       : "slow:1ms:",
		    function->name, function->object);
	if (end)
		text_append(start, sizeof(start), "..%s@%s", end->name, end->object);
	screen_ask(picker->live->screen, &(struct question){ .label = "Trigger:",
							     .start = start,
							     .tip = tip,
							     .answer = add_trigger,
							     .context = picker->live });
}

static bool act(void *state, struct intent intent)
{
	struct function_picker *picker = state;

	if (intent.action == ACTION_SEARCH)
		screen_ask(picker->live->screen,
			   &(struct question){
				   .label = "Search:", .answer = set_filter, .context = picker });
	else if (intent.action == ACTION_BACK && picker->filter[0])
		set_filter(picker, "", NULL);
	else if (list_opens(&picker->list, intent))
		choose(picker);
	else
		return intent.action == ACTION_TRIGGERS || list_move(&picker->list, intent);
	return true;
}

static void release(void *state)
{
	struct function_picker *picker = state;

	job_drop(&picker->listing);
	free(picker);
}

struct view function_picker_new(struct live *live)
{
	static const struct view_ops ops = { .name = "Functions",
					     .scope = SCOPE_FUNCTION_PICKER,
					     .draw = draw,
					     .act = act,
					     .free = release };
	struct function_picker *picker = must_alloc(1, sizeof(*picker));

	picker->live = live;
	set_filter(picker, "", NULL);
	return (struct view){ &ops, picker };
}
