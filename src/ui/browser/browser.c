#include "ui/browser/browser.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/browser_jobs.h"
#include "ui/browser/pages.h"
#include "ui/widgets/phrases.h"

#define TAB_HINT "Tab: next view"

enum {
	COMPARE_TABS_WIDTH = 62,
	ALL_TABS_WIDTH = 80, /* the width needed to show every tab and the name of the top page */
};

static struct view top_page(const struct browser *browser)
{
	return browser->tabs[browser->tab].pages[browser->tabs[browser->tab].depth - 1];
}

void browser_draw_empty(struct browser *browser, struct box box, const char *why,
			const char *remedy)
{
	browser->ready = false;
	browser->ops.idle_scope = top_page(browser).ops->scope & ~(unsigned)SCOPE_PROFILE;
	box_take_top(&box, 1);
	box_take_left(&box, 2);
	box_wrap(&box, STYLE_STRONG, why);
	box_wrap(&box, STYLE_PLAIN, remedy);
}

static void update_scope(struct browser *browser)
{
	browser->ops.scope = SCOPE_BROWSER | top_page(browser).ops->scope;
	browser->ready = false;
}

void browser_push(struct browser *browser, struct view page)
{
	*ARRAY_ADD(browser->tabs[browser->tab].pages, browser->tabs[browser->tab].depth) = page;
	update_scope(browser);
}

static void free_top_page(struct browser *browser)
{
	struct view page = top_page(browser);

	browser->tabs[browser->tab].depth--;
	page.ops->free(page.state);
}

void browser_pop(struct browser *browser)
{
	free_top_page(browser);
	update_scope(browser);
}

void browser_report_no_match(const struct browser *browser)
{
	screen_message(browser->screen, MSG_NOTICE, "no match for '%s'", browser->needle);
}

bool browser_find(struct browser *browser, struct list *list, struct intent intent,
		  item_matcher matches, const void *context)
{
	size_t step = intent.action == ACTION_NEXT_MATCH ? 1 : sub_sat(list->count, 1);

	if (intent.action != ACTION_NEXT_MATCH && intent.action != ACTION_PREVIOUS_MATCH)
		return false;
	for (size_t i = 0; i < list->count; i++) {
		size_t item = (list->selected + (i + !intent.value) * step) % list->count;

		if (matches(context, item, browser->needle)) {
			list->selected = item;
			return true;
		}
	}
	browser_report_no_match(browser);
	return true;
}

bool browser_table_act(struct browser *browser, struct table_view *view, struct intent intent)
{
	return browser_find(browser, &view->list, intent, table_view_matches, view) ||
	       table_view_act(view, intent);
}

static void add_state(const struct browser *browser, struct phrases *phrases)
{
	const struct job *busy = browser->busy;
	const struct loaded *loaded = job_result(browser->analysis.loading);

	if (busy && busy->progress.total)
		phrases_add(phrases, 0, "", STYLE_ACCENT, "%s %s%s", busy->ops->doing,
			    figure_percent(busy->progress.done, busy->progress.total).text,
			    busy->ops->exclusive ? ", x stops" : "")
			->right = true;
	else if (busy)
		phrases_add(phrases, 0, "", STYLE_ACCENT, "%s…", busy->ops->doing)->right = true;
	else if (browser->catalog && loaded && !catalog_find(browser->catalog, loaded->ids.last))
		phrases_add(phrases, 0, "", STYLE_WARNING, "deleted; readable until closed")
			->right = true;
	else if (browser->stopped)
		phrases_add(phrases, 0, "", STYLE_WARNING, "stopped, x restarts")->right = true;
}

static void draw_title(const struct browser *browser, struct pen pen)
{
	const struct loaded *loaded = job_result(browser->analysis.loading);
	const struct summary *summary = loaded ? &loaded->snapshot->summary : NULL;
	const char *cause = !summary ? NULL : summary->detail ? summary->detail : summary->trigger;
	struct phrases phrases = { 0 };

	if (loaded && loaded->ids.first != loaded->ids.last)
		phrases_add(&phrases, 0, "", STYLE_STRONG, "#%" PRIu64 "-%" PRIu64,
			    loaded->ids.first, loaded->ids.last);
	else
		phrases_add(&phrases, 0, "", STYLE_STRONG, "%s", browser->analysis.title)
			->shortest = 16;
	if (cause && strcmp(cause, browser->analysis.title) != 0)
		phrases_add(&phrases, 2, "", STYLE_PLAIN, "%s", cause);
	if (loaded && loaded->event)
		phrases_add(&phrases, 3, "event", STYLE_FAINT, "%s", loaded->event);
	else if (summary && summary->event)
		phrases_add(&phrases, 3, "", STYLE_FAINT, "%s%s", summary->event,
			    summary->sampled ? " (sampled)" : "");
	if (browser->thread[0])
		phrases_add(&phrases, 1, "only", STYLE_WARNING, "%s", browser->thread);
	if (browser->stall_only)
		phrases_add(&phrases, 1, "only", STYLE_WARNING, "the stall");
	if (browser->wall_clock)
		phrases_add(&phrases, 1, "by", STYLE_WARNING, "wall clock");
	add_state(browser, &phrases);
	phrases_draw(&phrases, pen);
}

static void draw_tabs(const struct browser *browser, struct pen pen)
{
	bool cramped = browser->tabs[browser->tab].depth > 1 && pen_room(&pen) < ALL_TABS_WIDTH;
	/* The narrowest terminal has no room for Compare as well as Why. */
	bool omits_why = browser->baseline.loading && pen_room(&pen) < COMPARE_TABS_WIDTH;

	for (size_t i = 0; i < BROWSER_TABS && browser->tabs[i].depth; i++) {
		bool current = i == browser->tab;
		struct pen spot = pen;

		if (!current && (cramped || (omits_why && i == TAB_WHY)))
			continue;
		pen_format(&pen, current ? STYLE_HEADING : STYLE_PLAIN, current ? "[%s]" : "%s",
			   browser->tabs[i].pages[0].ops->name);
		spot.end = pen.x;
		pen_hotspot(&spot, ACTION_PICK_PAGE, i);
		pen_skip(&pen, 1);
	}
	if (browser->tabs[browser->tab].depth > 1)
		pen_format(&pen, STYLE_ACCENT, "→ %s", top_page(browser).ops->name);
	else if (pen_room(&pen) > (int)strlen(TAB_HINT))
		pen_right(&pen, STYLE_FAINT, TAB_HINT);
}

/* Takes up to two rows of BOX to say what the snapshot does not cover. */
static void draw_coverage(const struct analysis *analysis, const char *side, struct box *box)
{
	const struct sums *sums = job_result(analysis->profile_job);
	const struct walk_result *result = sums ? &sums->profile->result : NULL;
	struct pen pen;

	if (result && result->uncovered_ns) {
		pen = box_next_row(box);
		pen_format(&pen, STYLE_WARNING, "%s%s", side, coverage_describe(result).text);
	}
	if (result && !side[0] && result->call.held_ns < period_length(result->call.period)) {
		pen = box_next_row(box);
		pen_text(&pen, STYLE_WARNING, call_coverage_describe(&result->call).text);
	}
}

static void draw(void *state, struct box box)
{
	struct browser *browser = state;
	struct pen title = box_next_row(&box);
	struct view page = top_page(browser);

	browser->ready = true;
	browser->ops.idle_scope = 0;
	browser->busy = NULL;
	browser->hurried = false;
	browser->function = NULL;
	browser->address = UNKNOWN;
	draw_tabs(browser, box_next_row(&box));
	if (browser->tab == TAB_COMPARE) {
		draw_coverage(&browser->baseline, "good: ", &box);
		draw_coverage(&browser->analysis, "bad: ", &box);
	} else if (browser->tab != TAB_PACKETS &&
		   (browser->tab > TAB_OVERVIEW || browser->tabs[browser->tab].depth > 1)) {
		draw_coverage(&browser->analysis, "", &box);
	}
	page.ops->draw(page.state, box);
	browser_schedule_jobs(browser);
	draw_title(browser, title);
}

static bool send_to_page(struct browser *browser, struct intent intent)
{
	struct view page = top_page(browser);

	return browser->ready && page.ops->act(page.state, intent);
}

static bool start_search(void *context, const char *text, struct error *err)
{
	struct browser *browser = context;

	if (strlen(text) >= sizeof(browser->needle))
		return fail(err, "the search text is limited to %zu bytes",
			    sizeof(browser->needle) - 1);
	text_copy(browser->needle, sizeof(browser->needle), text);
	if (text[0])
		(void)send_to_page(browser, (struct intent){ ACTION_NEXT_MATCH, 1 });
	return true;
}

void browser_show(struct browser *browser, size_t tab)
{
	browser->tab =
		(enum browser_tab)(tab % (browser->baseline.loading ? BROWSER_TABS : TAB_COMPARE));
	update_scope(browser);
}

static bool act_on_tabs(struct browser *browser, struct intent intent)
{
	size_t last = browser->baseline.loading ? TAB_COMPARE : TAB_PACKETS;

	if (intent.action == ACTION_NEXT_TAB)
		browser_show(browser, browser->tab + 1);
	else if (intent.action == ACTION_PREVIOUS_TAB)
		browser_show(browser, browser->tab + last);
	else if (intent.action == ACTION_PICK_PAGE)
		browser_show(browser, intent.value);
	else if (intent.action == ACTION_BACK && browser->tabs[browser->tab].depth > 1)
		browser_pop(browser);
	else if (intent.action == ACTION_BACK && !browser->catalog && browser->busy &&
		 !browser->stopped)
		browser_toggle_stop(browser);
	else
		return false;
	return true;
}

static bool act(void *state, struct intent intent)
{
	struct browser *browser = state;
	const struct function *function = browser->ready ? browser->function : NULL;
	bool to_match =
		intent.action == ACTION_NEXT_MATCH || intent.action == ACTION_PREVIOUS_MATCH;

	if (intent.action == ACTION_SEARCH || (to_match && !browser->needle[0]))
		screen_ask(browser->screen,
			   &(struct question){ .label = "Search:",
					       .tip = "n, N: next and previous match",
					       .answer = start_search,
					       .context = browser });
	else if (send_to_page(browser, intent))
		return true;
	else if (intent.action == ACTION_CODE && function && is_named_frame(function))
		screen_message(browser->screen, MSG_NOTICE, "%s has no code; select its caller",
			       function_label(function));
	else if (intent.action == ACTION_CODE && function)
		browser_push(browser, code_page_new(browser, function, browser->address));
	else if (intent.action == ACTION_LONGEST && function)
		browser_push(browser, timeline_page_new(browser, function));
	else if (intent.action == ACTION_THREADS)
		browser_push(browser, threads_page_new(browser));
	else if (intent.action == ACTION_UNIT)
		browser_toggle_unit(browser);
	else if (intent.action == ACTION_STALL_ONLY)
		browser_toggle_stall(browser);
	else if (intent.action == ACTION_WALL_CLOCK)
		browser_toggle_wall_clock(browser);
	else if (intent.action == ACTION_STOP)
		browser_toggle_stop(browser);
	else
		return act_on_tabs(browser, intent);
	return true;
}

static void release(void *state)
{
	struct browser *browser = state;

	for (browser->tab = 0; browser->tab < BROWSER_TABS; browser->tab++) {
		while (browser->tabs[browser->tab].depth)
			free_top_page(browser);
		free(browser->tabs[browser->tab].pages);
	}
	browser_drop_jobs(browser);
	free(browser);
}

static void begin_analysis(struct analysis *analysis, const struct analysis_request *request)
{
	const struct id_range *ids = &request->ids;

	if (ids->last)
		text_format(analysis->title, sizeof(analysis->title), "#%" PRIu64, ids->first);
	else
		text_copy(analysis->title, sizeof(analysis->title), basename(request->path));
	if (ids->first != ids->last)
		text_append(analysis->title, sizeof(analysis->title), "-%" PRIu64, ids->last);
	analysis->loading = analysis_load(request);
}

static void add_tab(struct browser *browser, enum browser_tab tab, struct view page)
{
	browser->tab = tab;
	browser_push(browser, page);
}

struct view browser_new(struct screen *screen, const struct analysis_request *request,
			const struct analysis_request *baseline, const struct catalog *catalog)
{
	struct browser *browser = must_alloc(1, sizeof(*browser));

	browser->ops =
		(struct view_ops){ .name = "Browser", .draw = draw, .act = act, .free = release };
	browser->screen = screen;
	browser->catalog = catalog;
	browser->version = 1;
	browser->tid = -1;
	begin_analysis(&browser->analysis, request);
	add_tab(browser, TAB_WHY, why_page_new(browser));
	add_tab(browser, TAB_FUNCTIONS, functions_page_new(browser));
	add_tab(browser, TAB_FLAME, flame_page_new(browser));
	add_tab(browser, TAB_TIMELINE, timeline_page_new(browser, NULL));
	add_tab(browser, TAB_MEMORY, memory_page_new(browser));
	add_tab(browser, TAB_PACKETS, packets_page_new(browser));
	add_tab(browser, TAB_OVERVIEW, overview_page_new(browser));
	if (baseline) {
		begin_analysis(&browser->baseline, baseline);
		add_tab(browser, TAB_COMPARE, compare_page_new(browser));
	}
	return (struct view){ &browser->ops, browser };
}
