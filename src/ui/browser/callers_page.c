/* The "Callers and callees" page: one function, with its callers above and its callees below. */
#include <stdlib.h>

#include "base/memory.h"
#include "ui/browser/pages.h"

enum {
	COLUMN_ROLE = 1,
	COLUMN_SHARE,
	COLUMN_AMOUNT,
	COLUMN_FUNCTION,
	COLUMN_OBJECT,
	COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	{ "", 1, 0, 0, false },
	[COLUMN_ROLE] = { "", 6, 0, 0, true },
	[COLUMN_SHARE] = { "SHARE", 7, 0, 0, true },
	[COLUMN_AMOUNT] = { "", 8, 0, 0, true },
	[COLUMN_FUNCTION] = { "FUNCTION", 20, 400, 0, false },
	[COLUMN_OBJECT] = { "OBJECT", 10, 20, 1, false },
};

struct callers_page {
	struct browser *browser;
	const struct function *function;
	struct weight self, total;
	struct relative *callers, *callees;
	size_t caller_count, callee_count;
	struct table_view view;
	unsigned version;
};

/* Rows are ordered so that the heaviest caller and callee are next to the function itself. */
static struct relative relative_at(const struct callers_page *page, size_t row)
{
	if (row < page->caller_count)
		return page->callers[page->caller_count - 1 - row];
	if (row > page->caller_count)
		return page->callees[row - page->caller_count - 1];
	return (struct relative){ page->function, page->self };
}

static struct cell cell_at(const void *context, size_t row, size_t column)
{
	const struct callers_page *page = context;
	struct relative relative = relative_at(page, row);
	bool by_time = page->browser->by_time, itself = row == page->caller_count;
	uint64_t amount = amount_in(relative.weight, by_time);

	switch (column) {
	case COLUMN_ROLE:
		return itself ? text_cell("self", STYLE_STRONG)
			      : text_cell(row < page->caller_count ? "caller" : "callee",
					  STYLE_FAINT);
	case COLUMN_SHARE:
		return share_cell(weight_in(relative.weight, by_time),
				  weight_in(page->total, by_time));
	case COLUMN_AMOUNT:
		return figure_cell(figure_weight(amount, by_time), amount);
	case COLUMN_FUNCTION:
		return text_cell(function_label(relative.function),
				 itself ? STYLE_STRONG : STYLE_PLAIN);
	default:
		return text_cell(object_label(relative.function), STYLE_FAINT);
	}
}

static void fill(struct callers_page *page, const struct sums *sums)
{
	struct table table = table_of(columns, COLUMN_COUNT);

	page->self = page->total = (struct weight){ 0 };
	for (size_t i = 0; i < sums->profile->function_count; i++) {
		if (sums->profile->functions[i]->function == page->function) {
			page->self = sums->profile->functions[i]->self;
			page->total = sums->profile->functions[i]->total;
		}
	}
	free(page->callers);
	free(page->callees);
	page->callers = call_tree_relatives(&sums->tree, page->function, true, &page->caller_count);
	page->callees =
		call_tree_relatives(&sums->tree, page->function, false, &page->callee_count);
	table_view_fill(&page->view, &table, page->caller_count + 1 + page->callee_count);
	page->view.list.selected = page->caller_count;
}

static void draw(void *state, struct box box)
{
	struct callers_page *page = state;
	struct browser *browser = page->browser;
	const struct sums *sums = browser_sums(browser, &box);
	struct pen footer;

	if (!sums)
		return;
	if (browser_has_changed(browser, &page->version))
		fill(page, sums);
	footer = footer_pen(&box);
	table_view_draw(&page->view, box);
	list_draw_position(&page->view.list, &footer);
	browser->function = relative_at(page, table_view_selected(&page->view)).function;
	pen_format(&footer, STYLE_FAINT, "shares of the total %s (%s) of %s", unit_label(browser),
		   figure_weight(amount_in(page->total, browser->by_time), browser->by_time).text,
		   function_label(page->function));
}

static bool act(void *state, struct intent intent)
{
	struct callers_page *page = state;
	struct browser *browser = page->browser;

	if (!list_opens(&page->view.list, intent))
		return browser_table_act(browser, &page->view, intent);
	browser_push(browser, browser->function == page->function
				      ? code_page_new(browser, page->function, UNKNOWN)
				      : callers_page_new(browser, browser->function));
	return true;
}

static void release(void *state)
{
	struct callers_page *page = state;

	table_view_free(&page->view);
	free(page->callers);
	free(page->callees);
	free(page);
}

struct view callers_page_new(struct browser *browser, const struct function *function)
{
	static const struct view_ops ops = { .name = "Callers and callees",
					     .scope = SCOPE_TABLE | SCOPE_PROFILE | SCOPE_FUNCTION,
					     .draw = draw,
					     .act = act,
					     .free = release };
	struct callers_page *page = must_alloc(1, sizeof(*page));

	page->browser = browser;
	page->function = function;
	page->view = (struct table_view){ .cell = cell_at, .context = page, .sort = UNSORTED };
	return (struct view){ &ops, page };
}
