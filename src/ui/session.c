#include "ui/session.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "ui/header.h"
#include "ui/live_view.h"
#include "ui/log_view.h"
#include "ui/meters.h"
#include "ui/snapshots_view.h"

#define DEFAULT_REFRESH_NS (500 * NS_PER_MS)
#define EAGER_REFRESH_NS (100 * NS_PER_MS)
#define EAGER_NS (600 * NS_PER_MS)
#define LOG_REST_NS (100 * NS_PER_MS) /* so that a flood of lines costs ten frames a second */
#define READING_NS NS_PER_S           /* a warning shown for less is repeated on leaving */
#define PAUSE_PATIENCE_NS (2 * NS_PER_S)

enum {
	PAUSE_CHECK_MS = 5
};

static void read_status(struct session *session)
{
	status_free(&session->status);
	session->feed.ops->status(session->feed.state, &session->status);
	tuner_follow(&session->tuner, &session->status);
	screen_touch(session->screen);
}

static void expect_news(struct session *session)
{
	session->status_due_ns = 0;
	session->eager_until_ns = session->now_ns + EAGER_NS;
}

static void submit(struct session *session, const struct request *request)
{
	session->feed.ops->submit(session->feed.state, request);
	expect_news(session);
}

static void send_tuning(struct session *session)
{
	struct request request = { .kind = REQUEST_TUNE };

	if (tuner_take(&session->tuner, &session->status, &request.tuning))
		submit(session, &request);
	screen_touch(session->screen);
}

static void set_watching(struct session *session, bool watching)
{
	if (session->watching == watching)
		return;
	session->watching = watching;
	session->feed.ops->watch(session->feed.state, watching ? session->refresh_ns : 0);
	expect_news(session);
}

static void announce(struct session *session, const struct log_line *line)
{
	static const enum tone tones[] = { [LOG_NOTICE] = TONE_NOTICE,
					   [LOG_SNAPSHOT] = TONE_SUCCESS,
					   [LOG_WARNING] = TONE_WARNING,
					   [LOG_ERROR] = TONE_ERROR };

	if (line->kind == LOG_OUTPUT || line->kind == LOG_DETAIL)
		return;
	if (line->kind == LOG_SNAPSHOT)
		shelf_look(session->shelf);
	screen_say(session->screen, tones[line->kind], "%s", line->text);
	session->status_due_ns = 0;
}

static void read_log(struct session *session, bool visible)
{
	struct journal *journal = &session->journal;
	const struct feed *feed = &session->feed;
	struct log_line line;

	if (session->now_ns >= session->log_due_ns) {
		for (int i = 0; i < 2 * LOG_LINES &&
				feed->ops->log_next(feed->state, journal->last_number, &line);
		     i++) {
			journal_add(journal, &line, session->now_ns);
			announce(session, &line);
			session->log_due_ns = session->now_ns + LOG_REST_NS;
			if (visible)
				screen_touch(session->screen);
		}
	}
	if (session->now_ns < session->log_due_ns)
		screen_wake_at(session->screen, session->log_due_ns);
	else
		screen_wake_on(session->screen, feed->log_fd);
	if (visible)
		journal->unseen_warnings = 0;
	screen_set_badge(session->screen, &log_view_ops, journal->unseen_warnings);
}

static uint64_t status_interval(const struct session *session)
{
	if (session->now_ns < session->eager_until_ns || session->status.pending_changes)
		return min_u64(session->refresh_ns, EAGER_REFRESH_NS);
	return session->watching ? session->refresh_ns : max_u64(session->refresh_ns, NS_PER_S);
}

static void update(void *state, uint64_t now_ns)
{
	struct session *session = state;
	const struct view_ops *visible = screen_visible(session->screen);

	session->now_ns = now_ns;
	set_watching(session, visible && visible->shows_gauges);
	if (session->tuner.due_ns > now_ns)
		screen_wake_at(session->screen, session->tuner.due_ns);
	else if (session->tuner.due_ns)
		send_tuning(session);
	read_log(session, visible == &log_view_ops);
	shelf_update(session->shelf, session->screen);
	if (now_ns >= session->status_due_ns) {
		read_status(session);
		session->status_due_ns = now_ns + status_interval(session);
	}
	screen_wake_at(session->screen, session->status_due_ns);
}

static void draw_header(void *state, struct area *area)
{
	const struct session *session = state;
	struct tuning goal = tuner_goal(&session->tuner, &session->status);

	header_draw(&session->status, &goal, area);
}

static void take_snapshot(struct session *session, bool whole)
{
	/* A new snapshot size counts for this one. A reopening must not empty the buffers first. */
	if (tuner_keeps_buffers(&session->tuner))
		send_tuning(session);
	submit(session,
	       &(struct request){ .kind = REQUEST_SNAPSHOT, .trigger = "key", .whole = whole });
	screen_say(session->screen, TONE_NOTICE, "taking a %ssnapshot…",
		   whole ? "whole-buffer " : "");
}

/* The status lags behind a request, and a second press must undo the first. */
static bool is_paused(const struct session *session)
{
	if (session->pause_asked_ns && session->now_ns < session->pause_asked_ns + EAGER_NS)
		return session->pause_asked;
	return session->status.state == RECORDING_PAUSED;
}

static void set_paused(struct session *session, bool paused)
{
	session->pause_asked = paused;
	session->pause_asked_ns = session->now_ns;
	submit(session, &(struct request){ .kind = paused ? REQUEST_PAUSE : REQUEST_RESUME });
}

static bool take_setting(void *context, const char *text, struct error *err)
{
	struct session *session = context;

	return tuner_type(&session->tuner, &session->status, text, session->now_ns, err);
}

/* WHICH is 0, or one more than the knob that was clicked. */
static void ask_for_setting(struct session *session, size_t which)
{
	char start[32] = "", tip[96];

	if (which)
		text_format(start, sizeof(start), "%s=", knob_name((enum knob)(which - 1)));
	text_format(tip, sizeof(tip), "buffer=8M snapshot=1M %smode=full",
		    session->status.sampled                       ? "rate=499 "
		    : knob_applies(&session->status, KNOB_SAMPLE) ? "sample=8K "
								  : "");
	screen_ask(session->screen, &(struct question){ .label = "Set:",
							.start = start,
							.tip = tip,
							.answer = take_setting,
							.context = session });
}

static void step(struct session *session, enum knob knob, bool up)
{
	struct error err;

	if (!tuner_step(&session->tuner, &session->status, knob, up, session->now_ns, &err))
		screen_say_error(session->screen, &err);
}

static bool act(void *state, struct input input)
{
	struct session *session = state;
	struct error err;

	session->now_ns = screen_now(session->screen);
	switch (input.action) {
	case ACTION_SNAPSHOT:
	case ACTION_WHOLE_SNAPSHOT:
		take_snapshot(session, input.action == ACTION_WHOLE_SNAPSHOT);
		return true;
	case ACTION_GROW_BUFFER:
	case ACTION_SHRINK_BUFFER:
		step(session, KNOB_BUFFER, input.action == ACTION_GROW_BUFFER);
		return true;
	case ACTION_GROW_SNAPSHOT:
	case ACTION_SHRINK_SNAPSHOT:
		step(session, KNOB_SNAPSHOT, input.action == ACTION_GROW_SNAPSHOT);
		return true;
	case ACTION_GROW_SAMPLE:
	case ACTION_SHRINK_SAMPLE:
		step(session, sample_knob(&session->status), input.action == ACTION_GROW_SAMPLE);
		return true;
	case ACTION_TYPE_SETTING:
		ask_for_setting(session, input.value);
		return true;
	case ACTION_MODE:
		if (!tuner_next_mode(&session->tuner, &session->status, session->now_ns, &err))
			screen_say_error(session->screen, &err);
		return true;
	case ACTION_PAUSE:
		set_paused(session, !is_paused(session));
		return true;
	default:
		return false;
	}
}

static bool adapt_hint(void *state, enum action action, struct hint *hint)
{
	const struct status *status = &((const struct session *)state)->status;

	if (action == ACTION_PAUSE && status->state == RECORDING_PAUSED)
		*hint = (struct hint){ hint->keys, "resume", 1 };
	if (action != ACTION_SHRINK_SAMPLE)
		return true;
	hint->label = knob_name(sample_knob(status));
	return knob_applies(status, sample_knob(status));
}

/* Stopping freezes the recorder's threads too, so tracing is paused, which records the gap. */
static void suspend(void *state, bool stopping)
{
	struct session *session = state;

	session->now_ns = clock_monotonic_ns();
	if (!stopping) {
		if (session->paused_to_suspend)
			set_paused(session, false);
		return;
	}
	set_watching(session, false);
	read_status(session);
	session->paused_to_suspend =
		!is_paused(session) && session->status.state <= RECORDING_PAUSED;
	if (session->paused_to_suspend)
		set_paused(session, true);
	while (session->status.state == RECORDING_TRACING &&
	       clock_monotonic_ns() < session->now_ns + PAUSE_PATIENCE_NS) {
		(void)poll(NULL, 0, PAUSE_CHECK_MS);
		read_status(session);
	}
}

struct session *session_new(const struct feed *feed, const struct screen_settings *settings)
{
	static const struct subject_ops ops = {
		SCOPE_RECORDING, update, draw_header, act, adapt_hint, suspend,
	};
	struct session *session = must_alloc(1, sizeof(*session));

	session->feed = *feed;
	session->refresh_ns = settings->refresh_ns ? settings->refresh_ns : DEFAULT_REFRESH_NS;
	session->shelf = shelf_open(feed->ring);
	session->screen = screen_new(settings, &ops, session);
	journal_init(&session->journal);
	screen_add_tab(session->screen, live_view_new(session));
	screen_add_tab(session->screen, snapshots_view_new(session->screen, session->shelf));
	screen_add_tab(session->screen, log_view_new(session->screen, &session->journal));
	return session;
}

uint64_t session_take_leave(struct session *session, bool tell)
{
	const struct status *status = &session->status;
	const struct queue *entries = &session->journal.own;
	uint64_t now_ns = clock_monotonic_ns();
	char ring[1024];

	read_status(session);
	text_plain(ring, sizeof(ring), session->feed.ring);
	if (tell && status->saved)
		fprintf(stderr, "auxtop: saved %" PRIu64 " snapshot%s in %s\n", status->saved,
			plural(status->saved), ring);
	if (tell && status->queued)
		fprintf(stderr, "auxtop: writing %" PRIu64 " queued snapshot%s\n", status->queued,
			plural(status->queued));
	for (size_t i = 0; i < entries->count; i++) {
		const struct entry *entry = queue_at(entries, i);

		if (log_kind_is_trouble(entry->kind) && now_ns < entry->read_ns + READING_NS)
			return entry->number - 1;
	}
	return session->journal.last_number;
}

void session_free(struct session *session)
{
	set_watching(session, false);
	screen_free(session->screen);
	shelf_close(session->shelf);
	journal_free(&session->journal);
	status_free(&session->status);
	free(session);
}
