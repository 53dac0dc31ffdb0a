/* The Functions page: the self and total cost of every function. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/pages.h"

enum {
	COLUMN_SELF = 1,
	COLUMN_SELF_AMOUNT,
	COLUMN_TOTAL,
	COLUMN_TOTAL_AMOUNT,
	COLUMN_CALLS,
	COLUMN_LONGEST,
	COLUMN_LATENCY,
	COLUMN_TAIL,
	COLUMN_MISSES,
	COLUMN_MISPREDICTIONS,
	COLUMN_FUNCTION,
	COLUMN_OBJECT,
	COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	{ "", 1, 0, 0, false },
	[COLUMN_SELF] = { "SELF", 6, 0, 0, true },
	[COLUMN_SELF_AMOUNT] = { "", 7, 0, 2, true },
	[COLUMN_TOTAL] = { "TOTAL", 7, 0, 0, true },
	[COLUMN_TOTAL_AMOUNT] = { "", 7, 0, 5, true },
	[COLUMN_CALLS] = { "CALLS", 7, 0, 1, true },
	[COLUMN_LONGEST] = { "LONGEST", 8, 0, 0, true },
	[COLUMN_LATENCY] = { "LATENCY", 8, 0, 0, true },
	[COLUMN_TAIL] = { "P99", 5, 0, 1, true },
	[COLUMN_MISSES] = { "L1 MISS", 8, 0, 3, true },
	[COLUMN_MISPREDICTIONS] = { "MISPRED", 8, 0, 6, true },
	[COLUMN_FUNCTION] = { "FUNCTION", 20, 400, 0, false },
	[COLUMN_OBJECT] = { "OBJECT", 10, 20, 4, false },
};

struct functions_page {
	struct browser *browser;
	const struct profile *profile;
	struct table_view view;
	unsigned version;
};

static struct cell longest_cell(const struct longest_call *longest)
{
	struct cell cell = figure_cell(figure_duration(longest->ns), longest->ns);

	if (!longest->whole && longest->ns != UNKNOWN)
		text_format(cell.figure.text, sizeof(cell.figure.text), "≥%s",
			    figure_duration(longest->ns).text);
	return cell;
}

static struct cell operations_cell(const struct profile *profile, const struct operation_sums *sums,
				   size_t column)
{
	if (!sums || !profile->memory)
		return (struct cell){ 0 };
	if (column == COLUMN_LATENCY)
		return share_cell(sums->latency, profile->memory->all->latency);
	if (column == COLUMN_TAIL)
		return number_cell(operation_sums_percentile(sums, 99));
	return number_cell(column == COLUMN_MISSES ? sums->l1_misses : sums->mispredictions);
}

static struct cell cell_at(const void *context, size_t row, size_t column)
{
	const struct functions_page *page = context;
	const struct function_profile *function = page->profile->functions[row];
	bool by_time = page->browser->by_time;
	struct weight weight = column < COLUMN_TOTAL ? function->self : function->total;
	uint64_t amount = amount_in(weight, by_time);

	switch (column) {
	case COLUMN_SELF:
	case COLUMN_TOTAL:
		return share_cell(weight_in(weight, by_time),
				  weight_in(page->profile->total, by_time));
	case COLUMN_SELF_AMOUNT:
	case COLUMN_TOTAL_AMOUNT:
		return (struct cell){ amount ? figure_weight(amount, by_time)
					     : (struct figure){ "" },
				      NULL, amount, STYLE_FAINT };
	case COLUMN_CALLS:
		return number_cell(function->calls);
	case COLUMN_LONGEST:
		return longest_cell(&function->longest);
	case COLUMN_FUNCTION:
		return text_cell(function_label(function->function), STYLE_PLAIN);
	case COLUMN_OBJECT:
		return text_cell(object_label(function->function), STYLE_FAINT);
	default:
		return operations_cell(page->profile, function->operations, column);
	}
}

static void fill(struct functions_page *page, enum content content)
{
	struct table table = table_of(columns, COLUMN_COUNT);

	for (size_t i = COLUMN_TOTAL; i < COLUMN_FUNCTION; i++) {
		bool applies = i < COLUMN_CALLS     ? content != CONTENT_OPERATIONS
			       : i < COLUMN_LATENCY ? content == CONTENT_FLOW
						    : content == CONTENT_OPERATIONS;

		if (!applies || (i == COLUMN_LONGEST && !page->profile->timed))
			table.columns[i].min = 0;
	}
	table_view_fill(&page->view, &table, page->profile->function_count);
}

static void draw(void *state, struct box box)
{
	struct functions_page *page = state;
	struct browser *browser = page->browser;
	const struct sums *sums = browser_sums(browser, &box);
	const struct decoding *decoding = browser_decoding(browser, NULL);
	struct pen footer;

	if (!sums)
		return;
	page->profile = sums->profile;
	if (browser_has_changed(browser, &page->version))
		fill(page, decoding->content);
	footer = footer_pen(&box);
	table_view_draw(&page->view, box);
	list_draw_position(&page->view.list, &footer);
	browser->function = page->profile->functions[table_view_selected(&page->view)]->function;
	pen_format(&footer, STYLE_FAINT, "%s %s", figure_number(page->profile->total.count).text,
		   decoding->unit);
	if (page->profile->total.ns)
		pen_format(&footer, STYLE_FAINT, ", %s %s",
			   figure_duration(page->profile->total.ns).text,
			   page->profile->wall_clock           ? "with the waits"
			   : decoding->content == CONTENT_FLOW ? "summed over threads"
							       : "of CPU time");
	else if (page->profile->period == UNKNOWN)
		pen_format(&footer, STYLE_FAINT, " of %s events",
			   figure_number(page->profile->total.events).text);
	if (page->profile->total.ns || page->profile->period == UNKNOWN)
		pen_format(&footer, STYLE_FAINT, "; shares are of %s",
			   share_label(browser, page->profile));
}

static bool act(void *state, struct intent intent)
{
	struct functions_page *page = state;
	struct browser *browser = page->browser;

	if (!list_opens(&page->view.list, intent))
		return browser_table_act(browser, &page->view, intent);
	/* Sampled operations (Arm SPE) have no call stacks, so there are no callers to show. */
	browser_push(browser, page->profile->memory
				      ? code_page_new(browser, browser->function, UNKNOWN)
				      : callers_page_new(browser, browser->function));
	return true;
}

static void release(void *state)
{
	table_view_free(&((struct functions_page *)state)->view);
	free(state);
}

struct view functions_page_new(struct browser *browser)
{
	static const struct view_ops ops = { .name = "Functions",
					     .scope = SCOPE_TABLE | SCOPE_PROFILE | SCOPE_FUNCTION,
					     .draw = draw,
					     .act = act,
					     .free = release };
	struct functions_page *page = must_alloc(1, sizeof(*page));

	page->browser = browser;
	page->view = (struct table_view){ .cell = cell_at, .context = page, .sort = COLUMN_SELF };
	return (struct view){ &ops, page };
}
