#include "ui/browser/browser_jobs.h"

#include "base/text.h"
#include "ui/browser/pages.h"

/* Less trace than this is decoded so quickly that a first look at the slow call saves nothing. */
#define MIN_WINDOWED_BYTES MIB

enum {
	PROGRESS_WIDTH = 40
};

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

	return summary_call_period(&loaded->snapshot->summary);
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

const struct timeline *browser_window(const struct browser *browser)
{
	const struct timeline *window = job_result(browser->window_job);

	/* A trace that has no timestamps has nothing in any window. */
	return window && window->thread_count ? window : NULL;
}

const struct timeline *browser_timeline_so_far(struct browser *browser, const struct box *box)
{
	const struct timeline *window;

	if (!browser_decoding(browser, box))
		return NULL;
	if (job_result(browser->timeline_job) || !start_window(browser))
		return browser_timeline(browser, box);
	window = browser_await_quick(browser, &browser->window_job, box);
	if (window && !browser_window(browser))
		return browser_timeline(browser, box);
	if (window && !browser->hurried)
		(void)browser_timeline(browser, NULL);
	return window;
}

void browser_schedule_jobs(struct browser *browser)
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

void browser_toggle_stop(struct browser *browser)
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
void browser_toggle_stall(struct browser *browser)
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

void browser_toggle_wall_clock(struct browser *browser)
{
	set_wall_clock(browser, !browser->wall_clock);
	drop_filtered_profile(browser);
}

void browser_toggle_unit(struct browser *browser)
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

static void drop_analysis(struct analysis *analysis)
{
	job_drop(&analysis->profile_job);
	job_drop(&analysis->opening);
	job_drop(&analysis->loading);
}

void browser_drop_jobs(struct browser *browser)
{
	job_drop(&browser->timeline_job);
	job_drop(&browser->window_job);
	job_drop(&browser->filtered_job);
	job_drop(&browser->brief_job);
	job_drop(&browser->explaining);
	drop_analysis(&browser->analysis);
	drop_analysis(&browser->baseline);
}
