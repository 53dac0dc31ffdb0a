#include "ui/browser/browser.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/pages.h"
#include "ui/widgets/phrases.h"

#define TAB_HINT "Tab: next view"

/* Less trace than this is decoded so quickly that a first look at the slow call saves nothing. */
#define MIN_WINDOWED_BYTES MIB

enum {
	PROGRESS_WIDTH = 40,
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

static void draw_progress(struct browser *browser, const struct job *job, struct box box)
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
		draw_progress(browser, *job, *box);
	else if (box && state == JOB_CANCELLED)
		browser_draw_empty(browser, *box, "Decoding was stopped.",
				   "Press x to start it again.");
	else if (box)
		browser_draw_empty(browser, *box, (*job)->err.cause, (*job)->err.remedy);
	return NULL;
}

void *browser_await_quick(struct browser *browser, struct job **job, const struct box *box)
{
	void *result = browser_await(browser, job, box);

	browser->hurried |= !result && job_state(*job) == JOB_RUNNING;
	return result;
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

static void set_first_unit(struct browser *browser, const struct profile *profile)
{
	if (browser->unit_is_set || browser->wall_clock)
		return;
	browser->by_time = profile->decoding->content == CONTENT_FLOW && profile->total.ns;
	browser->unit_is_set = true;
}

const struct sums *browser_sums_of(struct browser *browser, struct analysis *analysis,
				   const struct box *box)
{
	const struct sums *sums;

	if (!decoding_of(browser, analysis, box))
		return NULL;
	if (!analysis->profile_job)
		analysis->profile_job = analysis_profile(
			analysis->opening, &(struct profile_request){ EVERYTHING, false });
	sums = browser_await(browser, &analysis->profile_job, box);
	if (sums && analysis == &browser->analysis)
		set_first_unit(browser, sums->profile);
	return sums;
}

/* Returns the time of the call that fired the trigger, which is empty if there is none. */
static struct period slow_call(const struct browser *browser)
{
	const struct loaded *loaded = job_result(browser->analysis.loading);
	const struct summary *summary = &loaded->snapshot->summary;

	if (summary->call_ns == UNKNOWN || summary->time_ns == UNKNOWN)
		return (struct period){ 0, 0 };
	return (struct period){ sub_sat(summary->time_ns, summary->call_ns), summary->time_ns };
}

const struct explanation *browser_explanation(struct browser *browser, const struct box *box)
{
	if (!browser_decoding(browser, box))
		return NULL;
	if (job_result(browser->explaining))
		return job_result(browser->explaining);
	if (!period_length(slow_call(browser))) {
		if (!browser->explaining)
			browser->explaining = analysis_explain(browser->analysis.opening, false);
		return browser_await(browser, &browser->explaining, box);
	}
	if (!browser->brief_job)
		browser->brief_job = analysis_explain(browser->analysis.opening, true);
	return browser_await_quick(browser, &browser->brief_job, box);
}

const struct stall *browser_stall(const struct browser *browser)
{
	const struct explanation *explanation = job_result(browser->explaining);

	if (!explanation)
		explanation = job_result(browser->brief_job);
	return explanation && browser->stall < explanation->stall_count
		       ? &explanation->stalls[browser->stall]
		       : NULL;
}

static void draw_no_functions(struct browser *browser, const struct walk_result *result,
			      struct box box)
{
	browser_draw_empty(
		browser, box_take_top(&box, 4), "No functions could be identified in this trace.",
		result->gaps[GAP_NO_CODE].count ? "Decoding instructions requires the traced "
						  "binaries. The Packets view works without them."
						: "The Packets view shows the raw trace.");
	box_take_left(&box, 2);
	for (size_t i = 0; i < result->note_count; i++)
		box_wrap(&box, STYLE_FAINT, result->notes[i]);
}

static bool is_filtered(const struct browser *browser)
{
	return browser->tid >= 0 || browser->stall_only || browser->wall_clock;
}

static void set_wall_clock(struct browser *browser, bool wall_clock)
{
	if (wall_clock != browser->wall_clock) {
		browser->was_by_time = wall_clock ? browser->by_time : browser->was_by_time;
		browser->by_time = wall_clock || browser->was_by_time;
	}
	browser->wall_clock = wall_clock;
	browser->waits_were_added = false;
}

/* Returns false, as browser_await() does, unless there is a stall. */
static bool limit_to_stall(struct browser *browser, struct trace_filter *filter,
			   const struct box *box)
{
	const struct stall *stall;

	if (!browser_explanation(browser, box))
		return false;
	stall = browser_stall(browser);
	if (!stall) {
		if (box)
			browser_draw_empty(browser, *box, "This snapshot has no stall.",
					   "Why gives the reason. Press f to show everything.");
		return false;
	}
	*filter = stall_filter(stall, filter->tid < 0 ? stall->tid : filter->tid);
	return true;
}

static const struct sums *filtered_sums(struct browser *browser, const struct box *box)
{
	struct profile_request request = { EVERYTHING, browser->wall_clock };
	const struct sums *sums;

	request.filter.tid = browser->tid;
	if (!browser_decoding(browser, box) ||
	    (browser->stall_only && !limit_to_stall(browser, &request.filter, box)))
		return NULL;
	if (!browser->filtered_job)
		browser->filtered_job = analysis_profile(browser->analysis.opening, &request);
	sums = browser->stall_only ? browser_await_quick(browser, &browser->filtered_job, box)
				   : browser_await(browser, &browser->filtered_job, box);
	if (sums && sums->profile->total.count)
		set_first_unit(browser, sums->profile);
	return sums;
}

const struct sums *browser_sums(struct browser *browser, const struct box *box)
{
	const struct sums *sums = is_filtered(browser)
					  ? filtered_sums(browser, box)
					  : browser_sums_of(browser, &browser->analysis, box);
	const struct profile *profile = sums ? sums->profile : NULL;

	if (!profile)
		return NULL;
	if (profile->wall_clock && profile->total.count && !profile->timed) {
		if (box)
			browser_draw_empty(browser, *box,
					   "This trace has no timing to compare with the waits.",
					   "Press w to leave the waits out.");
		return NULL;
	}
	if (profile->function_count)
		return sums;
	if (box && profile->switched && !profile->wall_clock &&
	    !profile->result.gaps[GAP_NO_CODE].count)
		browser_draw_empty(browser, *box, "The trace has waits, but no code that ran.",
				   "In Functions and Flame, w shows the waits.");
	else if (box)
		draw_no_functions(browser, &profile->result, *box);
	return NULL;
}

struct job *browser_profile_job(const struct browser *browser)
{
	return is_filtered(browser) ? browser->filtered_job : browser->analysis.profile_job;
}

const struct timeline *browser_timeline(struct browser *browser, const struct box *box)
{
	if (!browser_decoding(browser, box))
		return NULL;
	if (!browser->timeline_job)
		browser->timeline_job = analysis_timeline(
			browser->analysis.opening, &(struct timeline_request){ ALL_TIME, false });
	return browser_await(browser, &browser->timeline_job, box);
}

/* Returns whether a timeline of the slow call's time is worth building, and starts it if so. */
static bool start_window(struct browser *browser)
{
	const struct decoding *decoding = job_result(browser->analysis.opening);
	struct period call = slow_call(browser);
	uint64_t margin = period_length(call) / 4;
	struct timeline_request request = { { sub_sat(call.from_ns, margin),
					      call.to_ns + min_u64(margin, UNKNOWN - call.to_ns) },
					    true };

	if (!browser->window_job && period_length(call) &&
	    summary_trace_bytes(&decoding->snapshot->summary) >= MIN_WINDOWED_BYTES &&
	    period_length(request.period) < period_length(decoding->machine.coverage.period) / 2)
		browser->window_job = analysis_timeline(browser->analysis.opening, &request);
	return browser->window_job;
}

const struct timeline *browser_timeline_so_far(struct browser *browser, const struct box *box)
{
	const struct timeline *window;

	if (!browser_decoding(browser, box))
		return NULL;
	if (job_result(browser->timeline_job) || !start_window(browser))
		return browser_timeline(browser, box);
	window = browser_await_quick(browser, &browser->window_job, box);
	/* A trace that has no timestamps has nothing in any window. */
	if (window && !window->thread_count)
		return browser_timeline(browser, box);
	if (window && !browser->hurried)
		(void)browser_timeline(browser, NULL);
	return window;
}

/*
 * Keeps the jobs that decode everything going. They run one at a time, so while the page waits for
 * a quick job, they are cancelled. Behind Why, what the user may want next is prepared in turn.
 */
static void tend_jobs(struct browser *browser)
{
	struct job **jobs[] = { &browser->explaining, &browser->timeline_job,
				&browser->analysis.profile_job };
	bool prepares = job_result(browser->brief_job) && !browser->stopped && !browser->busy;

	if (prepares && !job_result(browser->timeline_job) && start_window(browser))
		prepares = browser_await_quick(browser, &browser->window_job, NULL);
	if (prepares && !browser->explaining)
		browser->explaining = analysis_explain(browser->analysis.opening, false);
	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		if (*jobs[i] && browser->hurried)
			job_cancel(*jobs[i]);
		else if (*jobs[i])
			(void)browser_await(browser, jobs[i], NULL);
	}
	if (prepares && !browser->busy && browser_timeline(browser, NULL))
		(void)browser_sums_of(browser, &browser->analysis, NULL);
}

bool browser_has_changed(const struct browser *browser, unsigned *seen)
{
	bool changed = *seen != browser->version;

	*seen = browser->version;
	return changed;
}

static void drop_filtered_profile(struct browser *browser)
{
	job_drop(&browser->filtered_job);
	browser->version++;
}

void browser_filter_thread(struct browser *browser, const struct traced_thread *thread)
{
	browser->tid = thread ? thread->tid : -1;
	text_copy(browser->thread, sizeof(browser->thread),
		  thread ? thread_label(thread).text : "");
	drop_filtered_profile(browser);
}

void browser_choose_stall(struct browser *browser, size_t index)
{
	browser->stall = index;
	if (browser->stall_only)
		drop_filtered_profile(browser);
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
	tend_jobs(browser);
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

static void toggle_stop(struct browser *browser)
{
	if (!browser->stopped && !browser->busy) {
		screen_message(browser->screen, MSG_NOTICE, "nothing is being decoded");
		return;
	}
	browser->stopped = !browser->stopped;
	if (!browser->stopped)
		return;
	job_cancel(browser->analysis.profile_job);
	job_cancel(browser->baseline.profile_job);
	job_cancel(browser->filtered_job);
	job_cancel(browser->explaining);
	job_cancel(browser->timeline_job);
}

/* A stall that mostly waited has almost no samples, so its waits are shown with it. */
static void toggle_stall(struct browser *browser)
{
	const struct stall *stall = browser_stall(browser);

	browser->stall_only = !browser->stall_only;
	if (browser->waits_were_added) {
		set_wall_clock(browser, false);
	} else if (browser->stall_only && !browser->wall_clock && stall &&
		   !stall->causes[0].on_cpu && stall->causes[0].kind != CAUSE_UNKNOWN) {
		set_wall_clock(browser, true);
		browser->waits_were_added = true;
	}
	drop_filtered_profile(browser);
}

static void toggle_wall_clock(struct browser *browser)
{
	set_wall_clock(browser, !browser->wall_clock);
	drop_filtered_profile(browser);
}

static void toggle_unit(struct browser *browser)
{
	const struct sums *sums = job_result(browser_profile_job(browser));

	if (browser->wall_clock) {
		screen_message(browser->screen, MSG_NOTICE,
			       "waits have only time; in Functions or Flame, w leaves them out");
		return;
	}
	if (!sums)
		return;
	if (!sums->profile->total.ns) {
		screen_message(browser->screen, MSG_NOTICE, "this trace has no timing for its %s",
			       unit_label(browser));
		return;
	}
	browser->by_time = !browser->by_time;
	browser->version++;
	screen_message(browser->screen, MSG_NOTICE, "measuring by %s", unit_label(browser));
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
		screen_ask(browser->screen,
			   &(struct question){ .label = "Search:",
					       .tip = "n, N: next and previous match",
					       .answer = start_search,
					       .context = browser });
	else if (send_to_page(browser, intent))
		return true;
	else if (intent.action == ACTION_CODE && function)
		browser_push(browser, code_page_new(browser, function, browser->address));
	else if (intent.action == ACTION_LONGEST && function)
		browser_push(browser, timeline_page_new(browser, function));
	else if (intent.action == ACTION_THREADS)
		browser_push(browser, threads_page_new(browser));
	else if (intent.action == ACTION_UNIT)
		toggle_unit(browser);
	else if (intent.action == ACTION_STALL_ONLY)
		toggle_stall(browser);
	else if (intent.action == ACTION_WALL_CLOCK)
		toggle_wall_clock(browser);
	else if (intent.action == ACTION_STOP)
		toggle_stop(browser);
	else
		return act_on_tabs(browser, intent);
	return true;
}

static void drop_analysis(struct analysis *analysis)
{
	job_drop(&analysis->profile_job);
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
	job_drop(&browser->timeline_job);
	job_drop(&browser->window_job);
	job_drop(&browser->filtered_job);
	job_drop(&browser->brief_job);
	job_drop(&browser->explaining);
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
