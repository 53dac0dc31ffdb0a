#include "ui/browser/browser.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/pages.h"
#include "ui/widgets/phrases.h"

#define TAB_HINT "Tab: next view"

enum {
	PROGRESS_WIDTH = 40,
	ROOM_FOR_TRAIL = 80, /* for all tabs and the page on top */
};

static struct view top_page(const struct browser *browser)
{
	return browser->tabs[browser->tab].pages[browser->tabs[browser->tab].depth - 1];
}

void browser_excuse(struct browser *browser, struct box box, const char *why, const char *remedy)
{
	browser->ready = false;
	browser->ops.idle_scope = top_page(browser).ops->scope;
	box_take_top(&box, 1);
	box_take_left(&box, 2);
	box_wrap(&box, STYLE_STRONG, why);
	box_wrap(&box, STYLE_PLAIN, remedy);
}

static void draw_wait(struct browser *browser, const struct job *job, struct box box)
{
	struct pen pen = box_pen(&box, 1);

	browser->ready = false;
	pen_format(&pen, STYLE_PLAIN, "  %s…  ", job->ops->doing);
	if (job->progress.total)
		meter_bar(pen_take(&pen, PROGRESS_WIDTH), STYLE_ACCENT, job->progress.done,
			  job->progress.total);
}

void *browser_await(struct browser *browser, struct job **job, const struct box *box)
{
	enum job_state state = job_state(*job);

	if (state == JOB_CANCELLED && !browser->stopped) {
		job_restart(job);
		state = JOB_RUNNING;
	}
	if (state == JOB_RUNNING && browser->stopped && (*job)->ops->exclusive &&
	    (*job)->parent == browser->analysis.opening)
		job_cancel(*job);
	if (state == JOB_RUNNING && (!browser->busy || !browser->busy->progress.done))
		browser->busy = *job;
	if (state == JOB_DONE)
		return job_result(*job);
	if (box && state == JOB_RUNNING)
		draw_wait(browser, *job, *box);
	else if (box && state == JOB_CANCELLED)
		browser_excuse(browser, *box, "Decoding was stopped.", "x starts it again.");
	else if (box)
		browser_excuse(browser, *box, (*job)->err.cause, (*job)->err.remedy);
	return NULL;
}

const struct loaded *browser_loaded(struct browser *browser, const struct box *box)
{
	return browser_await(browser, &browser->analysis.loading, box);
}

static const struct decoding *decoding_of(struct browser *browser, struct analysis *analysis,
					  const struct box *box)
{
	if (!browser_await(browser, &analysis->loading, box))
		return NULL;
	if (!analysis->opening)
		analysis->opening = analysis_open(analysis->loading);
	return browser_await(browser, &analysis->opening, box);
}

const struct decoding *browser_decoding(struct browser *browser, const struct box *box)
{
	return decoding_of(browser, &browser->analysis, box);
}

const struct sums *browser_sums_of(struct browser *browser, struct analysis *analysis,
				   const struct box *box)
{
	const struct decoding *decoding = decoding_of(browser, analysis, box);
	const struct sums *sums;

	if (!decoding)
		return NULL;
	if (!analysis->summing)
		analysis->summing = analysis_profile(analysis->opening, -1);
	sums = browser_await(browser, &analysis->summing, box);
	if (sums && analysis == &browser->analysis && !browser->unit_is_set) {
		browser->by_time = decoding->content == CONTENT_FLOW && sums->profile->total.ns;
		browser->unit_is_set = true;
	}
	return sums;
}

static void explain_emptiness(struct browser *browser, const struct walk_result *result,
			      struct box box)
{
	browser_excuse(browser, box_take_top(&box, 4), "No function can be told from this trace.",
		       result->gaps[GAP_NO_CODE].count
			       ? "Flow needs the binaries that ran. Packets needs none."
			       : "Packets shows what there is.");
	box_take_left(&box, 2);
	for (size_t i = 0; i < result->note_count; i++)
		box_wrap(&box, STYLE_FAINT, result->notes[i]);
}

const struct sums *browser_sums(struct browser *browser, const struct box *box)
{
	const struct sums *sums = browser_sums_of(browser, &browser->analysis, box);

	if (sums && browser->narrowing)
		sums = browser_await(browser, &browser->narrowing, box);
	if (sums && !sums->profile->function_count && box)
		explain_emptiness(browser, &sums->profile->result, *box);
	return sums && sums->profile->function_count ? sums : NULL;
}

struct job *browser_summing(const struct browser *browser)
{
	return browser->narrowing ? browser->narrowing : browser->analysis.summing;
}

const struct timeline *browser_timeline(struct browser *browser, const struct box *box)
{
	if (!browser_decoding(browser, box))
		return NULL;
	if (!browser->charting)
		browser->charting = analysis_timeline(browser->analysis.opening, ALL_TIME);
	return browser_await(browser, &browser->charting, box);
}

bool browser_has_changed(const struct browser *browser, unsigned *seen)
{
	bool changed = *seen != browser->version;

	*seen = browser->version;
	return changed;
}

void browser_keep_to(struct browser *browser, const struct traced_thread *thread)
{
	job_drop(&browser->narrowing);
	text_copy(browser->thread, sizeof(browser->thread),
		  thread ? thread_label(thread).text : "");
	if (thread)
		browser->narrowing = analysis_profile(browser->analysis.opening, thread->tid);
	browser->version++;
}

static void follow_top_page(struct browser *browser)
{
	browser->ops.scope = SCOPE_BROWSER | top_page(browser).ops->scope;
	browser->ready = false;
}

void browser_push(struct browser *browser, struct view page)
{
	*ARRAY_ADD(browser->tabs[browser->tab].pages, browser->tabs[browser->tab].depth) = page;
	follow_top_page(browser);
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
	follow_top_page(browser);
}

void browser_say_no_match(const struct browser *browser)
{
	screen_say(browser->screen, TONE_NOTICE, "nothing here holds '%s'", browser->needle);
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
	browser_say_no_match(browser);
	return true;
}

bool browser_steer(struct browser *browser, struct table_view *table_view, struct intent intent)
{
	return browser_find(browser, &table_view->list, intent, table_view_matches, table_view) ||
	       table_view_act(table_view, intent);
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
		phrases_add(phrases, 0, "", STYLE_WARNING, "gone from the ring; Esc loses it")
			->right = true;
	else if (browser->stopped)
		phrases_add(phrases, 0, "", STYLE_WARNING, "stopped, x decodes")->right = true;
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
	if (summary && summary->event)
		phrases_add(&phrases, 3, "", STYLE_FAINT, "%s%s", summary->event,
			    summary->sampled ? " (sampled)" : "");
	if (browser->thread[0])
		phrases_add(&phrases, 1, "only", STYLE_WARNING, "%s", browser->thread);
	add_state(browser, &phrases);
	phrases_draw(&phrases, pen);
}

static void draw_tabs(const struct browser *browser, struct pen pen)
{
	bool cramped = browser->tabs[browser->tab].depth > 1 && pen_room(&pen) < ROOM_FOR_TRAIL;

	for (size_t i = 0; i < BROWSER_TABS && browser->tabs[i].depth; i++) {
		bool current = i == browser->tab;
		struct pen spot = pen;

		if (cramped && !current)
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

static void draw(void *state, struct box box)
{
	struct browser *browser = state;
	struct pen title = box_next_row(&box);
	struct view page = top_page(browser);

	browser->ready = true;
	browser->ops.idle_scope = 0;
	browser->busy = NULL;
	browser->function = NULL;
	browser->address = UNKNOWN;
	draw_tabs(browser, box_next_row(&box));
	page.ops->draw(page.state, box);
	if (browser->charting)
		(void)browser_await(browser, &browser->charting, NULL);
	if (browser->analysis.summing)
		(void)browser_await(browser, &browser->analysis.summing, NULL);
	draw_title(browser, title);
}

static bool tell_page(struct browser *browser, struct intent intent)
{
	struct view page = top_page(browser);

	return browser->ready && page.ops->act(page.state, intent);
}

static bool take_needle(void *context, const char *text, struct error *err)
{
	struct browser *browser = context;

	if (strlen(text) >= sizeof(browser->needle))
		return fail(err, "a search has %zu bytes at most", sizeof(browser->needle) - 1);
	text_copy(browser->needle, sizeof(browser->needle), text);
	if (text[0])
		(void)tell_page(browser, (struct intent){ ACTION_NEXT_MATCH, 1 });
	return true;
}

static void go_to_tab(struct browser *browser, size_t tab)
{
	browser->tab =
		(enum browser_tab)(tab % (browser->baseline.loading ? BROWSER_TABS : TAB_COMPARE));
	follow_top_page(browser);
}

static void toggle_stop(struct browser *browser)
{
	if (!browser->stopped && !browser->busy) {
		screen_say(browser->screen, TONE_NOTICE, "nothing is being decoded");
		return;
	}
	browser->stopped = !browser->stopped;
	if (!browser->stopped)
		return;
	job_cancel(browser->analysis.summing);
	job_cancel(browser->baseline.summing);
	job_cancel(browser->narrowing);
	job_cancel(browser->charting);
}

static void toggle_unit(struct browser *browser)
{
	const struct sums *sums = job_result(browser->analysis.summing);

	if (!sums)
		return;
	if (!sums->profile->total.ns) {
		screen_say(browser->screen, TONE_NOTICE, "this trace gives its %s no durations",
			   unit_label(browser));
		return;
	}
	browser->by_time = !browser->by_time;
	browser->version++;
	screen_say(browser->screen, TONE_NOTICE, "weighing by %s", unit_label(browser));
}

static bool act_on_tabs(struct browser *browser, struct intent intent)
{
	size_t last = browser->baseline.loading ? TAB_COMPARE : TAB_PACKETS;

	if (intent.action == ACTION_NEXT_TAB)
		go_to_tab(browser, browser->tab + 1);
	else if (intent.action == ACTION_PREVIOUS_TAB)
		go_to_tab(browser, browser->tab + last);
	else if (intent.action == ACTION_PICK_PAGE)
		go_to_tab(browser, intent.value);
	else if (intent.action == ACTION_BACK && browser->tabs[browser->tab].depth > 1)
		browser_pop(browser);
	else if (intent.action == ACTION_BACK && !browser->catalog && browser->busy &&
		 !browser->stopped)
		toggle_stop(browser);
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
		screen_ask(browser->screen, &(struct question){ .label = "Search:",
								.tip = "then n and N",
								.answer = take_needle,
								.context = browser });
	else if (tell_page(browser, intent))
		return true;
	else if (intent.action == ACTION_CODE && function)
		browser_push(browser, code_page_new(browser, function, browser->address));
	else if (intent.action == ACTION_LONGEST && function)
		browser_push(browser, timeline_page_new(browser, function));
	else if (intent.action == ACTION_THREADS)
		browser_push(browser, threads_page_new(browser));
	else if (intent.action == ACTION_UNIT)
		toggle_unit(browser);
	else if (intent.action == ACTION_STOP)
		toggle_stop(browser);
	else
		return act_on_tabs(browser, intent);
	return true;
}

static void drop_analysis(struct analysis *analysis)
{
	job_drop(&analysis->summing);
	job_drop(&analysis->opening);
	job_drop(&analysis->loading);
}

static void release(void *state)
{
	struct browser *browser = state;

	for (browser->tab = 0; browser->tab < BROWSER_TABS; browser->tab++) {
		while (browser->tabs[browser->tab].depth)
			free_top_page(browser);
		free(browser->tabs[browser->tab].pages);
	}
	job_drop(&browser->charting);
	job_drop(&browser->narrowing);
	drop_analysis(&browser->analysis);
	drop_analysis(&browser->baseline);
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

void browser_show(struct browser *browser, enum browser_tab tab)
{
	go_to_tab(browser, tab);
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
	begin_analysis(&browser->analysis, request);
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
