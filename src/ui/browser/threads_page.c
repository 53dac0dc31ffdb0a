/* The Threads page: lists the threads and filters other pages by one. Row 0 is "all threads". */
#include <stdlib.h>

#include "base/memory.h"
#include "ui/browser/pages.h"

enum {
	COLUMN_SHARE = 1,
	COLUMN_AMOUNT,
	COLUMN_OFF,
	COLUMN_SWITCHES,
	COLUMN_PID,
	COLUMN_TID,
	COLUMN_NAME,
	COLUMN_COUNT,
};

static const struct column columns[COLUMN_COUNT] = {
	{ "", 1, 0, 0, false },
	[COLUMN_SHARE] = { "SHARE", 6, 0, 0, true },
	[COLUMN_AMOUNT] = { "", 8, 0, 0, true },
	[COLUMN_OFF] = { "OFF CPU", 8, 0, 0, true },
	[COLUMN_SWITCHES] = { "SWITCHES", 9, 0, 1, true },
	[COLUMN_PID] = { "PID", 8, 0, 2, true },
	[COLUMN_TID] = { "TID", 8, 0, 0, true },
	[COLUMN_NAME] = { "THREAD", 16, 400, 0, false },
};

struct threads_page {
	struct browser *browser;
	const struct profile *profile;
	struct table_view view;
	unsigned version;
};

static struct cell cell_at(const void *context, size_t row, size_t column)
{
	const struct threads_page *page = context;
	const struct thread_profile *thread = row ? page->profile->threads[row - 1] : NULL;
	bool by_time = page->browser->by_time;
	uint64_t all = weight_in(page->profile->total, by_time);
	struct weight weight = thread ? thread->root->total : page->profile->total;
	uint64_t amount = amount_in(weight, by_time);
	int32_t id;

	if (column == COLUMN_SHARE)
		return share_cell(weight_in(weight, by_time), all);
	if (column == COLUMN_AMOUNT)
		return figure_cell(figure_weight(amount, by_time), amount);
	if (!thread)
		return column == COLUMN_NAME ? text_cell("all threads", STYLE_STRONG)
					     : number_cell(0);
	if (column == COLUMN_NAME)
		return text_cell(thread->thread.label ? thread->thread.label : "unknown",
				 STYLE_PLAIN);
	if (column == COLUMN_OFF && (thread->switches || thread->off_cpu_ns))
		return figure_cell(figure_duration(thread->off_cpu_ns), thread->off_cpu_ns);
	if (column < COLUMN_PID)
		return number_cell(thread->switches);
	id = column == COLUMN_PID ? thread->thread.pid : thread->thread.tid;
	return figure_cell(figure_number(id < 0 ? UNKNOWN : (uint64_t)id), (uint32_t)id);
}

static void draw(void *state, struct box box)
{
	struct threads_page *page = state;
	struct browser *browser = page->browser;
	const struct sums *sums = browser_sums_of(browser, &browser->analysis, &box);
	struct table table = table_of(columns, COLUMN_COUNT);
	struct pen footer;

	if (!sums)
		return;
	page->profile = sums->profile;
	if (browser_has_changed(browser, &page->version))
		table_view_fill(&page->view, &table, page->profile->thread_count + 1);
	footer = footer_pen(&box);
	table_view_draw(&page->view, box);
	list_draw_position(&page->view.list, &footer);
	pen_text(&footer, STYLE_FAINT, "Enter filters Functions, Flame, Code and Memory");
}

static bool act(void *state, struct intent intent)
{
	struct threads_page *page = state;
	struct browser *browser = page->browser;
	size_t row = table_view_selected(&page->view);
	const struct traced_thread *thread = row ? &page->profile->threads[row - 1]->thread : NULL;

	if (intent.action != ACTION_THREADS && !list_opens(&page->view.list, intent))
		return browser_table_act(browser, &page->view, intent);
	if (intent.action != ACTION_THREADS && thread && thread->tid < 0)
		screen_message(browser->screen, MSG_NOTICE,
			       "the trace does not identify this thread");
	else if (intent.action != ACTION_THREADS)
		browser_filter_thread(browser, thread);
	browser_pop(browser);
	return true;
}

static void release(void *state)
{
	table_view_free(&((struct threads_page *)state)->view);
	free(state);
}

struct view threads_page_new(struct browser *browser)
{
	static const struct view_ops ops = {
		.name = "Threads", .scope = SCOPE_TABLE, .draw = draw, .act = act, .free = release
	};
	struct threads_page *page = must_alloc(1, sizeof(*page));

	page->browser = browser;
	page->view = (struct table_view){ .cell = cell_at, .context = page, .sort = COLUMN_SHARE };
	return (struct view){ &ops, page };
}
