#include "app/controller.h"

#include <inttypes.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "app/target_text.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/queue.h"
#include "base/text.h"
#include "base/thread.h"

/* A rate takes two readings, so a status that finds nobody watching waits for the second. */
#define SECOND_READING_NS (300 * NS_PER_MS)
#define WATCH_AFTER_STATUS_NS NS_PER_S
/* The queue may hold this much beyond one copy of the buffers. */
#define QUEUE_SPARE (32 * MIB)

enum {
	MOST_REQUESTS = 256
};

struct controller {
	struct controller_setup setup;
	pthread_t thread;
	int bell;
	sem_t opened;
	struct error open_error;
	uint64_t started_ns;

	/* The capture thread's own. */
	struct capture *capture;
	char recording[17];
	char target[sizeof(((struct status *)0)->target)];
	bool paused;
	bool target_ended;
	bool ending;
	bool wants_reopen;
	bool has_snapshot;
	int exit_status;
	uint64_t unsaved_gap_ns;
	uint64_t read_ns;
	bool warm; /* the latest reading had a recent one before it */
	uint64_t watched_until_ns;
	struct queue status_tickets;

	pthread_mutex_t lock; /* for what follows */
	struct queue requests;
	struct status status;
	uint64_t watch_ns;
	bool closed; /* takes no more requests */
	bool abandoned;
};

static void answer(const struct controller *controller, uint64_t ticket, json_t *result,
		   const struct error *err)
{
	controller->setup.answerer.answer(controller->setup.answerer.context, ticket, result, err);
}

static void refuse(struct controller *controller, const struct request *request,
		   const struct error *err)
{
	pthread_mutex_lock(&controller->lock);
	controller->status.refused += request->kind == REQUEST_SNAPSHOT;
	pthread_mutex_unlock(&controller->lock);
	log_add_error(controller->setup.log, LOG_ERROR, err);
	answer(controller, request->ticket, NULL, err);
}

static void hear(void *context, bool is_warning, const char *text)
{
	log_add(context, is_warning ? LOG_WARNING : LOG_NOTICE, "%s", text);
}

static enum recording_state state_of(const struct controller *controller)
{
	if (controller->target_ended)
		return RECORDING_TARGET_ENDED;
	return controller->paused ? RECORDING_PAUSED : RECORDING_TRACING;
}

/* Reads the gauge, and publishes it with all else that this thread knows. */
static void publish(struct controller *controller)
{
	const struct plan *plan = capture_plan(controller->capture);
	const struct perf_event_attr *attr = &plan->list.events[0].attr.attr;
	struct status *status = &controller->status;
	size_t count;
	struct reading *readings = capture_read(controller->capture, &count);

	controller->read_ns = clock_monotonic_ns();
	pthread_mutex_lock(&controller->lock);
	status_free(status);
	status->readings = readings;
	status->reading_count = count;
	status->state = state_of(controller);
	text_copy(status->source, sizeof(status->source), plan->source_name);
	text_copy(status->event, sizeof(status->event), plan->list.events[0].name);
	text_copy(status->target, sizeof(status->target), controller->target);
	status->sampled = !plan->source;
	status->period =
		!attr->freq && (!plan->source || attr->sample_period > 1) ? attr->sample_period : 0;
	status->tuning = tuning_of_plan(plan);
	status->limits = tuning_limits_of_plan(plan);
	status->locked_bytes = capture_locked_bytes(controller->capture);
	status->locked_limit = capture_locked_limit(controller->capture);
	pthread_mutex_unlock(&controller->lock);
}

static bool queue_has_room(const struct controller *controller)
{
	return writer_has_room(controller->setup.writer,
			       capture_locked_bytes(controller->capture) + QUEUE_SPARE);
}

static bool refuse_full_queue(const char *what, struct error *err)
{
	error_set(err, "%s: the queue of snapshots that wait for the disk is full", what);
	return fail_remedy(err,
			   "the trace stays in its buffers; ask again when the queue is shorter");
}

/* With ONLY_IF_ANY, a snapshot that has neither trace nor loss to tell of gives no file. */
static void take(struct controller *controller, struct taking taking, const char *trigger,
		 uint64_t ticket, bool only_if_any)
{
	struct snapshot *snapshot = capture_snapshot(controller->capture, taking);
	struct summary *summary = &snapshot->summary;

	summary->gap_ns += controller->unsaved_gap_ns;
	controller->unsaved_gap_ns = 0;
	if (only_if_any && !summary_trace_bytes(summary) && !summary_lost(summary).value) {
		controller->unsaved_gap_ns = summary->gap_ns;
		snapshot_free(snapshot);
		return;
	}
	if (summary->undecodable && !controller->has_snapshot)
		log_add(controller->setup.log, LOG_WARNING,
			"the trace is kept as raw bytes and cannot be decoded: %s",
			summary->undecodable);
	summary->trigger = must_strdup(trigger);
	summary->recording = must_strdup(controller->recording);
	summary->target = must_strdup(controller->target);
	controller->has_snapshot = true;
	writer_submit(controller->setup.writer, controller->capture, snapshot, ticket);
}

static void take_on_request(struct controller *controller, const struct request *request)
{
	struct taking taking = { .repeats = request->whole || controller->setup.settings->whole,
				 .uncut = request->whole };
	struct error err;

	if (queue_has_room(controller)) {
		take(controller, taking, request->trigger, request->ticket, false);
	} else {
		refuse_full_queue("no snapshot was taken", &err);
		refuse(controller, request, &err);
	}
}

static void end_with(struct controller *controller, int exit_status)
{
	if (!controller->ending)
		controller->exit_status = exit_status;
	controller->ending = true;
}

/* Saves what is unsaved, then opens new events. */
static bool reopen(struct controller *controller, const struct wish *wish, const char *trigger,
		   struct error *err)
{
	enum retuning outcome;

	capture_pause(controller->capture, true);
	take(controller, (struct taking){ .uncut = true }, trigger, 0, true);
	outcome = capture_retune(controller->capture, wish, true, err);
	if (outcome == RETUNE_BROKEN) {
		error_prefix(err, "the recording ends, since its events cannot be opened again");
		end_with(controller, EXIT_FAILED);
		return false;
	}
	capture_pause(controller->capture, controller->paused);
	if (outcome == RETUNE_UNDONE)
		error_prefix(err, "nothing changed");
	return outcome == RETUNE_DONE;
}

static bool tune(struct controller *controller, const struct tuning *tuning, struct error *err)
{
	struct wish wish = *capture_wish(controller->capture);
	bool reopens;

	if (!tuning_apply(tuning, capture_plan(controller->capture), &wish, err) ||
	    !capture_check(controller->capture, &wish, &reopens, err))
		return false;
	if (!reopens)
		return capture_retune(controller->capture, &wish, false, err) == RETUNE_DONE;
	if (controller->target_ended) {
		error_set(err, "nothing changed: the target has ended");
		return fail_remedy(err, "start a new recording");
	}
	if (!queue_has_room(controller))
		return refuse_full_queue("nothing changed", err);
	return reopen(controller, &wish, "resize", err);
}

static void tune_on_request(struct controller *controller, const struct request *request)
{
	struct error err;
	bool done = tune(controller, &request->tuning, &err);
	char text[256];

	if (capture_is_open(controller->capture))
		publish(controller);
	pthread_mutex_lock(&controller->lock);
	controller->status.pending_changes--;
	pthread_mutex_unlock(&controller->lock);
	if (!done) {
		refuse(controller, request, &err);
		return;
	}
	tuning_describe(capture_plan(controller->capture), text, sizeof(text));
	log_add(controller->setup.log, LOG_NOTICE, "%s", text);
	answer(controller, request->ticket, json_pack("{ss}", "settings", text), NULL);
}

static void carry_out(struct controller *controller, const struct request *request)
{
	switch (request->kind) {
	case REQUEST_SNAPSHOT:
		take_on_request(controller, request);
		break;
	case REQUEST_TUNE:
		tune_on_request(controller, request);
		break;
	case REQUEST_PAUSE:
	case REQUEST_RESUME:
		controller->paused = request->kind == REQUEST_PAUSE;
		capture_pause(controller->capture, controller->paused);
		publish(controller);
		answer(controller, request->ticket, json_object(), NULL);
		break;
	case REQUEST_STATUS:
		queue_push(&controller->status_tickets, &request->ticket);
		break;
	case REQUEST_STOP:
		end_with(controller, EXIT_DONE);
		break;
	}
}

static bool next_request(struct controller *controller, struct request *request)
{
	bool found;

	pthread_mutex_lock(&controller->lock);
	found = controller->requests.count > 0;
	if (found) {
		*request = *(struct request *)queue_oldest(&controller->requests);
		queue_pop(&controller->requests);
	}
	pthread_mutex_unlock(&controller->lock);
	return found;
}

static void answer_statuses(struct controller *controller)
{
	struct status status;

	controller_status(controller, &status);
	for (uint64_t *ticket; (ticket = queue_oldest(&controller->status_tickets));) {
		answer(controller, *ticket, status_to_json(&status), NULL);
		queue_pop(&controller->status_tickets);
	}
	status_free(&status);
}

/* Reads the gauge if that is due. Returns how long until it next is, or UNKNOWN. */
static uint64_t watch(struct controller *controller, uint64_t interval_ns)
{
	uint64_t now_ns = clock_monotonic_ns();
	bool was_watched = interval_ns || now_ns < controller->watched_until_ns;
	bool asked = controller->status_tickets.count > 0;

	if (!was_watched && !asked)
		return UNKNOWN;
	if (!interval_ns)
		interval_ns = SECOND_READING_NS;
	if (!was_watched || now_ns - controller->read_ns >= interval_ns ||
	    (asked && controller->warm)) {
		publish(controller);
		controller->warm = was_watched;
	}
	if (asked)
		controller->watched_until_ns = now_ns + WATCH_AFTER_STATUS_NS;
	if (asked && controller->warm)
		answer_statuses(controller);
	return excess(controller->read_ns + interval_ns, clock_monotonic_ns());
}

static void act_on_news(struct controller *controller, struct capture_news news)
{
	const struct settings *settings = controller->setup.settings;
	const struct target *target = &settings->wish.target;
	struct wish wish = *capture_wish(controller->capture);
	struct error err;

	if (news.target_ended && !controller->target_ended) {
		controller->target_ended = true;
		publish(controller);
		/* CMD's own end comes with its status. */
		if (target->pid_count || target->tid_count) {
			log_add(controller->setup.log, LOG_NOTICE, "the target has ended");
			if (!settings->live)
				end_with(controller, EXIT_DONE);
		}
	}
	if (news.snapshot_due && queue_has_room(controller))
		take(controller, (struct taking){ .gathered = true }, "full", 0, true);
	controller->wants_reopen |= news.cpu_returned;
	if (controller->wants_reopen && !controller->target_ended && queue_has_room(controller)) {
		controller->wants_reopen = false;
		wish.may_shrink = true;
		if (!reopen(controller, &wish, "hotplug", &err))
			log_add_error(controller->setup.log, LOG_ERROR, &err);
	}
}

static void record_until_end(struct controller *controller)
{
	const struct settings *settings = controller->setup.settings;

	while (!controller->ending) {
		uint64_t left_ns = UNKNOWN, reading_ns, watch_ns;
		struct request request;
		int child_status;

		bell_clear(controller->bell);
		/* Read first, so that a request that came before CMD ended is carried out. */
		pthread_mutex_lock(&controller->lock);
		child_status = controller->status.exit_status;
		watch_ns = controller->watch_ns;
		pthread_mutex_unlock(&controller->lock);
		while (!controller->ending && next_request(controller, &request))
			carry_out(controller, &request);
		if (child_status >= 0 && !settings->live)
			end_with(controller, child_status);
		if (settings->duration_ns)
			left_ns = excess(controller->started_ns + settings->duration_ns,
					 clock_monotonic_ns());
		if (!left_ns)
			end_with(controller, EXIT_DONE);
		if (controller->ending)
			break;
		reading_ns = watch(controller, watch_ns);
		act_on_news(controller,
			    capture_wait(controller->capture, controller->bell,
					 min_u64(reading_ns, left_ns), reading_ns != UNKNOWN));
	}
}

static void refuse_late(struct controller *controller, const struct request *request)
{
	struct error err;

	error_set(&err, "the recording is ending");
	if (request->kind == REQUEST_SNAPSHOT) {
		error_prefix(&err, "no snapshot was taken");
		refuse(controller, request, &err);
	} else if (request->kind != REQUEST_STOP) {
		answer(controller, request->ticket, NULL, &err);
	}
}

static void wind_down(struct controller *controller)
{
	const struct settings *settings = controller->setup.settings;
	struct request request;
	bool can_save;

	pthread_mutex_lock(&controller->lock);
	controller->closed = true;
	controller->status.state = RECORDING_STOPPING;
	can_save = !controller->abandoned && capture_is_open(controller->capture);
	pthread_mutex_unlock(&controller->lock);
	bell_ring(controller->setup.stopping_bell);
	answer_statuses(controller);
	while (next_request(controller, &request)) {
		if (request.kind == REQUEST_SNAPSHOT && can_save)
			take_on_request(controller, &request);
		else
			refuse_late(controller, &request);
	}
	if (can_save) {
		bool wanted = settings->snapshot_on_exit ||
			      (!settings->live && !controller->has_snapshot);

		capture_pause(controller->capture, true);
		if (wanted || capture_plan(controller->capture)->mode == MODE_FULL)
			take(controller, (struct taking){ .repeats = settings->whole }, "exit", 0,
			     !wanted);
	}
	capture_stop(controller->capture);
}

static bool open_capture(struct controller *controller)
{
	struct log *log = controller->setup.log;
	struct wish wish = controller->setup.settings->wish;
	const struct plan *plan;
	char text[256];

	wish.target.child = controller->setup.child;
	controller->capture =
		capture_open(&wish, (struct listener){ hear, log }, &controller->open_error);
	if (!controller->capture)
		return false;
	plan = capture_plan(controller->capture);
	controller->started_ns = clock_monotonic_ns();
	target_text(&wish.target, plan->cpu_wide, controller->setup.settings->command,
		    controller->target, sizeof(controller->target));
	tuning_describe(plan, text, sizeof(text));
	if (!plan->source && !wish.event_count && !controller->setup.settings->live)
		log_add(log, LOG_NOTICE,
			"no trace hardware in use: sampling stacks with %s at %" PRIu64 " %s",
			plan->source_name, (uint64_t)plan->list.events[0].attr.attr.sample_period,
			plan->list.events[0].attr.attr.freq ? "Hz" : "ns apart");
	log_add(log, LOG_DETAIL, "%s on %s: %s", plan->list.events[0].name, controller->target,
		text);
	publish(controller);
	return true;
}

static void *run(void *context)
{
	struct controller *controller = context;
	bool opened = open_capture(controller);

	sem_post(&controller->opened);
	if (opened) {
		record_until_end(controller);
		wind_down(controller);
	}
	return NULL;
}

struct controller *controller_start(const struct controller_setup *setup, struct error *err)
{
	struct controller *controller = must_alloc(1, sizeof(*controller));
	uint64_t id;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = clock_wall_ns() ^ (uint64_t)getpid() << 40;
	text_format(controller->recording, sizeof(controller->recording), "%016" PRIx64, id);
	controller->setup = *setup;
	controller->bell = bell_new();
	controller->requests = QUEUE_OF(struct request);
	controller->status_tickets = QUEUE_OF(uint64_t);
	controller->status = (struct status){ .pid = getpid(),
					      .exit_status = -1,
					      .ring_quota = setup->settings->keep_bytes };
	pthread_mutex_init(&controller->lock, NULL);
	sem_init(&controller->opened, 0, 0);
	if (thread_start(&controller->thread, "capture", run, controller, err)) {
		while (sem_wait(&controller->opened) != 0)
			continue;
		if (controller->capture)
			return controller;
		pthread_join(controller->thread, NULL);
		*err = controller->open_error;
	}
	controller_free(controller);
	return NULL;
}

void controller_submit(struct controller *controller, const struct request *request)
{
	bool closed, crowded;
	struct error err;

	pthread_mutex_lock(&controller->lock);
	closed = controller->closed;
	crowded = controller->requests.count >= MOST_REQUESTS && request->kind != REQUEST_STOP;
	if (!closed && !crowded) {
		queue_push(&controller->requests, request);
		controller->status.pending_changes += request->kind == REQUEST_TUNE;
	}
	pthread_mutex_unlock(&controller->lock);
	bell_ring(controller->bell);
	if (closed) {
		refuse_late(controller, request);
	} else if (crowded) {
		error_set(&err, "a request was dropped: %d others are waiting", MOST_REQUESTS);
		error_set_remedy(&err, "ask less often");
		refuse(controller, request, &err);
	}
}

void controller_child_ended(struct controller *controller, int status)
{
	pthread_mutex_lock(&controller->lock);
	controller->status.exit_status = status;
	pthread_mutex_unlock(&controller->lock);
	bell_ring(controller->bell);
}

void controller_watch(struct controller *controller, uint64_t interval_ns)
{
	pthread_mutex_lock(&controller->lock);
	controller->watch_ns = interval_ns;
	pthread_mutex_unlock(&controller->lock);
	bell_ring(controller->bell);
}

void controller_status(struct controller *controller, struct status *status)
{
	pthread_mutex_lock(&controller->lock);
	*status = controller->status;
	status->readings =
		must_copy(status->readings, status->reading_count, sizeof(*status->readings));
	pthread_mutex_unlock(&controller->lock);
	status->elapsed_ns = clock_monotonic_ns() - controller->started_ns;
	writer_status(controller->setup.writer, status);
}

int controller_finish(struct controller *controller, bool abandon)
{
	pthread_mutex_lock(&controller->lock);
	controller->abandoned = abandon;
	pthread_mutex_unlock(&controller->lock);
	controller_submit(controller, &(struct request){ .kind = REQUEST_STOP });
	pthread_join(controller->thread, NULL);
	return controller->exit_status;
}

void controller_free(struct controller *controller)
{
	if (!controller)
		return;
	capture_free(controller->capture);
	status_free(&controller->status);
	queue_free(&controller->requests);
	queue_free(&controller->status_tickets);
	file_close(&controller->bell);
	free(controller);
}
