#include "ui/live/live.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "ui/browser/snapshots_view.h"
#include "ui/live/header.h"
#include "ui/live/live_view.h"
#include "ui/live/log_view.h"
#include "ui/live/trigger_view.h"
#include "ui/widgets/meters.h"

#define DEFAULT_REFRESH_NS (500 * NS_PER_MS)
#define FAST_REFRESH_NS (100 * NS_PER_MS)
#define FAST_POLL_NS (600 * NS_PER_MS)
#define LOG_INTERVAL_NS (100 * NS_PER_MS) /* limits a flood of lines to ten frames a second */
#define MIN_SHOWN_NS NS_PER_S             /* a warning shown for less is printed again on exit */
#define PAUSE_TIMEOUT_NS (2 * NS_PER_S)

enum {
	PAUSE_CHECK_MS = 5
};

static void read_status(struct live *live)
{
	status_free(&live->status);
	live->feed.ops->status(live->feed.state, &live->status);
	tuner_update(&live->tuner, &live->status);
	screen_redraw(live->screen);
}

static void expect_reply(struct live *live)
{
	live->status_due_ns = 0;
	live->fast_until_ns = live->now_ns + FAST_POLL_NS;
}

void live_submit(struct live *live, const struct request *request)
{
	live->feed.ops->submit(live->feed.state, request);
	expect_reply(live);
}

bool live_add_trigger(void *live, const char *text, struct error *err)
{
	struct request request = { .kind = REQUEST_ADD_TRIGGER };
	struct trigger_spec spec;

	if (!trigger_parse(text, &spec, err))
		return false;
	text_copy(request.text, sizeof(request.text), text);
	live_submit(live, &request);
	return true;
}

static void send_tuning(struct live *live)
{
	struct request request = { .kind = REQUEST_TUNE };

	if (tuner_take(&live->tuner, &live->status, &request.tuning))
		live_submit(live, &request);
	screen_redraw(live->screen);
}

static void set_watching(struct live *live, bool watching)
{
	if (live->watching == watching)
		return;
	live->watching = watching;
	live->feed.ops->watch(live->feed.state, watching ? live->refresh_ns : 0);
	expect_reply(live);
}

static void announce(struct live *live, const struct log_line *line)
{
	static const enum severity severities[] = { [LOG_NOTICE] = MSG_NOTICE,
						    [LOG_SNAPSHOT] = MSG_SUCCESS,
						    [LOG_WARNING] = MSG_WARNING,
						    [LOG_ERROR] = MSG_ERROR };

	if (line->kind == LOG_OUTPUT || line->kind == LOG_DETAIL)
		return;
	if (line->kind == LOG_SNAPSHOT)
		catalog_rescan(live->catalog);
	screen_message(live->screen, severities[line->kind], "%s", line->text);
	live->status_due_ns = 0;
}

static void read_log(struct live *live, bool visible)
{
	struct journal *journal = &live->journal;
	const struct feed *feed = &live->feed;
	struct log_line line;

	if (live->now_ns >= live->log_due_ns) {
		for (int i = 0; i < 2 * LOG_LINES &&
				feed->ops->log_next(feed->state, journal->last_number, &line);
		     i++) {
			journal_add(journal, &line, live->now_ns);
			announce(live, &line);
			live->log_due_ns = live->now_ns + LOG_INTERVAL_NS;
			if (visible)
				screen_redraw(live->screen);
		}
	}
	if (live->now_ns < live->log_due_ns)
		screen_wake_at(live->screen, live->log_due_ns);
	else
		screen_wake_on(live->screen, feed->log_fd);
	if (visible)
		journal->unseen_warnings = 0;
	screen_set_badge(live->screen, &log_view_ops, journal->unseen_warnings);
}

static uint64_t status_interval(const struct live *live)
{
	if (live->now_ns < live->fast_until_ns || live->status.pending_changes)
		return min_u64(live->refresh_ns, FAST_REFRESH_NS);
	return live->watching ? live->refresh_ns : max_u64(live->refresh_ns, NS_PER_S);
}

static void update(void *state, uint64_t now_ns)
{
	struct live *live = state;
	const struct view_ops *visible = screen_visible(live->screen);

	live->now_ns = now_ns;
	set_watching(live, visible && visible->shows_gauges);
	if (live->tuner.due_ns > now_ns)
		screen_wake_at(live->screen, live->tuner.due_ns);
	else if (live->tuner.due_ns)
		send_tuning(live);
	read_log(live, visible == &log_view_ops);
	catalog_update(live->catalog, live->screen);
	if (now_ns >= live->status_due_ns) {
		read_status(live);
		live->status_due_ns = now_ns + status_interval(live);
	}
	screen_wake_at(live->screen, live->status_due_ns);
}

static void draw_header(void *state, struct box *box)
{
	const struct live *live = state;
	struct tuning goal = tuner_goal(&live->tuner, &live->status);

	header_draw(&live->status, &goal, box);
}

static void take_snapshot(struct live *live, bool whole)
{
	/*
	 * Apply a pending snapshot size first. Other changes wait, because they reopen the events
	 * and would empty the buffers.
	 */
	if (tuner_keeps_buffers(&live->tuner))
		send_tuning(live);
	live_submit(live, &(struct request){
				  .kind = REQUEST_SNAPSHOT, .trigger = "key", .whole = whole });
	screen_message(live->screen, MSG_NOTICE, "taking a %ssnapshot…",
		       whole ? "whole-buffer " : "");
}

/* The status lags behind requests, so use the last request: a second press must undo the first. */
static bool is_paused(const struct live *live)
{
	if (live->pause_asked_ns && live->now_ns < live->pause_asked_ns + FAST_POLL_NS)
		return live->pause_asked;
	return live->status.state == RECORDING_PAUSED;
}

static void set_paused(struct live *live, bool paused)
{
	live->pause_asked = paused;
	live->pause_asked_ns = live->now_ns;
	live_submit(live, &(struct request){ .kind = paused ? REQUEST_PAUSE : REQUEST_RESUME });
}

static bool apply_setting(void *context, const char *text, struct error *err)
{
	struct live *live = context;

	return tuner_type(&live->tuner, &live->status, text, live->now_ns, err);
}

/* WHICH is 0 for a key press, or 1 plus the knob that was clicked. */
static void ask_for_setting(struct live *live, size_t which)
{
	char start[32] = "", tip[96];

	if (which)
		text_format(start, sizeof(start), "%s=", knob_name((enum knob)(which - 1)));
	text_format(tip, sizeof(tip), "buffer=8M snapshot=1M %smode=full",
		    live->status.sampled                       ? "rate=499 "
		    : knob_applies(&live->status, KNOB_SAMPLE) ? "sample=8K "
							       : "");
	screen_ask(live->screen, &(struct question){ .label = "Set:",
						     .start = start,
						     .tip = tip,
						     .answer = apply_setting,
						     .context = live });
}

static void step(struct live *live, enum knob knob, bool up)
{
	struct error err;

	if (!tuner_step(&live->tuner, &live->status, knob, up, live->now_ns, &err))
		screen_error(live->screen, &err);
}

static bool act(void *state, struct intent intent)
{
	struct live *live = state;
	struct error err;

	live->now_ns = screen_now(live->screen);
	switch (intent.action) {
	case ACTION_SNAPSHOT:
	case ACTION_WHOLE_SNAPSHOT:
		take_snapshot(live, intent.action == ACTION_WHOLE_SNAPSHOT);
		return true;
	case ACTION_GROW_BUFFER:
	case ACTION_SHRINK_BUFFER:
		step(live, KNOB_BUFFER, intent.action == ACTION_GROW_BUFFER);
		return true;
	case ACTION_GROW_SNAPSHOT:
	case ACTION_SHRINK_SNAPSHOT:
		step(live, KNOB_SNAPSHOT, intent.action == ACTION_GROW_SNAPSHOT);
		return true;
	case ACTION_GROW_SAMPLE:
	case ACTION_SHRINK_SAMPLE:
		step(live, sample_knob(&live->status), intent.action == ACTION_GROW_SAMPLE);
		return true;
	case ACTION_TYPE_SETTING:
		ask_for_setting(live, intent.value);
		return true;
	case ACTION_MODE:
		if (!tuner_next_mode(&live->tuner, &live->status, live->now_ns, &err))
			screen_error(live->screen, &err);
		return true;
	case ACTION_TRIGGERS:
		screen_push(live->screen, trigger_view_new(live));
		return true;
	case ACTION_PAUSE:
		set_paused(live, !is_paused(live));
		return true;
	default:
		return false;
	}
}

static bool adapt_hint(void *state, enum action action, struct hint *hint)
{
	const struct status *status = &((const struct live *)state)->status;

	if (action == ACTION_PAUSE && status->state == RECORDING_PAUSED)
		*hint = (struct hint){ hint->keys, "resume", 1 };
	if (action != ACTION_SHRINK_SAMPLE)
		return true;
	hint->label = knob_name(sample_knob(status));
	return knob_applies(status, sample_knob(status));
}

/* SIGTSTP stops the recorder's threads too, so pause tracing first. That records the gap. */
static void suspend(void *state, bool stopping)
{
	struct live *live = state;

	live->now_ns = clock_monotonic_ns();
	if (!stopping) {
		if (live->paused_to_suspend)
			set_paused(live, false);
		return;
	}
	set_watching(live, false);
	read_status(live);
	if (live->feed.remote)
		return;
	live->paused_to_suspend = !is_paused(live) && live->status.state <= RECORDING_PAUSED;
	if (live->paused_to_suspend)
		set_paused(live, true);
	while (live->status.state == RECORDING_TRACING &&
	       clock_monotonic_ns() < live->now_ns + PAUSE_TIMEOUT_NS) {
		(void)poll(NULL, 0, PAUSE_CHECK_MS);
		read_status(live);
	}
}

struct live *live_new(const struct feed *feed, const struct screen_settings *settings)
{
	static const struct subject_ops ops = {
		SCOPE_RECORDING, update, draw_header, act, adapt_hint, suspend,
	};
	struct live *live = must_alloc(1, sizeof(*live));

	live->feed = *feed;
	live->refresh_ns = settings->refresh_ns ? settings->refresh_ns : DEFAULT_REFRESH_NS;
	live->catalog = catalog_open(feed->ring);
	live->screen = screen_new(settings, &ops, live);
	journal_init(&live->journal);
	screen_add_tab(live->screen, live_view_new(live));
	screen_add_tab(live->screen, snapshots_view_new(live->screen, live->catalog, NULL, NULL));
	screen_add_tab(live->screen, log_view_new(live->screen, &live->journal));
	return live;
}

uint64_t live_print_summary(struct live *live, bool verbose)
{
	const struct status *status = &live->status;
	const struct queue *entries = &live->journal.own;
	uint64_t now_ns = clock_monotonic_ns();
	char ring[1024];

	read_status(live);
	text_plain(ring, sizeof(ring), live->feed.ring);
	if (verbose && status->saved)
		fprintf(stderr, "auxtop: saved %" PRIu64 " snapshot%s in %s\n", status->saved,
			plural(status->saved), ring);
	if (verbose && status->queued)
		fprintf(stderr, "auxtop: writing %" PRIu64 " queued snapshot%s\n", status->queued,
			plural(status->queued));
	for (size_t i = 0; i < entries->count; i++) {
		const struct journal_entry *entry = queue_at(entries, i);

		if (log_kind_is_trouble(entry->kind) && now_ns < entry->read_ns + MIN_SHOWN_NS)
			return entry->number - 1;
	}
	return live->journal.last_number;
}

void live_free(struct live *live)
{
	set_watching(live, false);
	screen_free(live->screen);
	catalog_close(live->catalog);
	journal_free(&live->journal);
	status_free(&live->status);
	free(live);
}
