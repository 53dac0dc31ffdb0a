/* The main loop of the capture thread, and its handlers for requests. */
#include <inttypes.h>

#include "app/control/status_json.h"
#include "app/recording/controller_state.h"
#include "app/recording/target_text.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"

static void publish(struct controller *controller)
{
	enum recording_state state = controller->paused ? RECORDING_PAUSED : RECORDING_TRACING;

	if (!controller->paused && !controller->target_ended)
		controller->off_since_ns = UNKNOWN;
	else
		controller->off_since_ns = min_u64(controller->off_since_ns, clock_monotonic_ns());
	controller->usual_queue = capture_memory(controller->capture).usual_queue;
	shared_status_publish(&controller->shared, controller->capture);
	shared_status_lock(&controller->shared)->state =
		controller->target_ended ? RECORDING_TARGET_ENDED : state;
	shared_status_unlock(&controller->shared);
}

static bool queue_has_room(const struct controller *controller)
{
	return disk_writer_has_room(controller->setup.disk_writer,
				    capture_memory(controller->capture).usual_queue);
}

static bool refuse_full_queue(const char *what, struct error *err)
{
	error_set(err, "%s: the queue of snapshots waiting for the disk is full", what);
	return fail_remedy(err, "the trace stays in its buffers; try again later");
}

/* With SKIP_EMPTY, a snapshot that has neither trace nor loss to report is not saved. */
static void take_snapshot(struct controller *controller, struct snapshot_flags flags,
			  const struct request *request, bool skip_empty)
{
	struct snapshot *snapshot = capture_snapshot(controller->capture, flags);
	struct summary *summary = &snapshot->summary;

	summary->gap_ns += controller->unsaved_gap_ns;
	controller->unsaved_gap_ns = 0;
	if (skip_empty && !summary_trace_bytes(summary) && !summary_lost(summary).value) {
		controller->unsaved_gap_ns = summary->gap_ns;
		snapshot_free(snapshot);
		return;
	}
	if (summary->undecodable && !controller->has_snapshot)
		log_add(controller->setup.log, LOG_WARNING,
			"the trace is kept as raw bytes and cannot be decoded: %s",
			summary->undecodable);
	if (request->fired) {
		uint64_t fired_ns = request->firing.time_ns + snapshot->monotonic_offset_ns;

		summary->wall_ns -= summary->time_ns - fired_ns;
		summary->time_ns = fired_ns;
		summary->detail = must_strdup(request->firing.detail);
		summary->call_ns = request->firing.call_ns;
		summary->trigger_tid = request->firing.tid;
		triggers_save_calls(controller->setup.triggers, &request->firing, snapshot);
	}
	summary->trigger = must_strdup(request->trigger);
	summary->recording = must_strdup(controller->recording);
	summary->target = must_strdup(shared_status_lock(&controller->shared)->target);
	shared_status_unlock(&controller->shared);
	controller->has_snapshot = true;
	disk_writer_submit(controller->setup.disk_writer, controller->capture, snapshot,
			   request->ticket);
}

/*
 * A trigger's request was admitted while the queue had room, and cannot be repeated later. It is
 * therefore refused only if the memory limit requires it.
 */
static bool may_take(const struct controller *controller, const struct request *request)
{
	if (!request->fired)
		return queue_has_room(controller);
	return firing_is_last(&request->firing) ||
	       disk_writer_queued_bytes(controller->setup.disk_writer) <
		       capture_memory(controller->capture).max_queue;
}

static void handle_snapshot(struct controller *controller, const struct request *request)
{
	struct snapshot_flags flags = { .repeats =
						request->whole || controller->setup.settings->whole,
					.uncut = request->whole };
	struct error err;

	if (request->fired && request->firing.kind == TRIGGER_STUCK)
		flags.stuck_tid = request->firing.tid;
	if (may_take(controller, request)) {
		take_snapshot(controller, flags, request, false);
	} else {
		refuse_full_queue("no snapshot was taken", &err);
		controller_refuse(controller, request, &err);
	}
}

static void end_with(struct controller *controller, int exit_status)
{
	if (!controller->ending)
		controller->exit_status = exit_status;
	controller->ending = true;
}

/* Saves the unsaved trace, then reopens the events. */
static bool reopen(struct controller *controller, const struct record_options *options,
		   const struct request *why, struct error *err)
{
	enum retuning outcome;
	struct capture_memory memory;

	capture_pause(controller->capture, true);
	take_snapshot(controller, (struct snapshot_flags){ .uncut = true }, why, true);
	outcome = capture_retune(controller->capture, options, true, err);
	if (outcome == RETUNE_BROKEN) {
		error_prefix(err, "the recording is ending: its events cannot be reopened");
		end_with(controller, EXIT_FAILED);
		return false;
	}
	capture_pause(controller->capture, controller->paused);
	/* Snapshots of the old, larger buffers must not fill the new, smaller queue. */
	memory = capture_memory(controller->capture);
	disk_writer_keep_limit(controller->setup.disk_writer,
			       min_u64(disk_writer_queued_bytes(controller->setup.disk_writer) +
					       memory.usual_queue,
				       memory.max_queue));
	if (outcome == RETUNE_UNDONE)
		error_prefix(err, "the previous settings were restored");
	return outcome == RETUNE_DONE;
}

static bool tune(struct controller *controller, const struct tuning *tuning, struct error *err)
{
	struct record_options options = *capture_options(controller->capture);
	bool reopens;

	if (!tuning_apply(tuning, capture_plan(controller->capture), &options, err) ||
	    !capture_check(controller->capture, &options, &reopens, err))
		return false;
	if (!reopens)
		return capture_retune(controller->capture, &options, false, err) == RETUNE_DONE;
	if (controller->target_ended) {
		error_set(err, "nothing changed: the target has ended");
		return fail_remedy(err, "start a new recording");
	}
	if (!queue_has_room(controller))
		return refuse_full_queue("nothing changed", err);
	return reopen(controller, &options, &(struct request){ .trigger = "resize" }, err);
}

static void handle_tune(struct controller *controller, const struct request *request)
{
	struct error err;
	bool done = tune(controller, &request->tuning, &err);
	json_t *result;
	char text[256];

	if (capture_is_open(controller->capture))
		publish(controller);
	shared_status_lock(&controller->shared)->pending_changes--;
	shared_status_unlock(&controller->shared);
	if (!done) {
		controller_refuse(controller, request, &err);
		return;
	}
	tuning_describe(capture_plan(controller->capture), text, sizeof(text));
	log_add(controller->setup.log, LOG_NOTICE, "%s", text);
	result = json_pack("{ss}", "settings", text);
	if (tuning_warn(&request->tuning, capture_plan(controller->capture), text, sizeof(text))) {
		log_add(controller->setup.log, LOG_WARNING, "%s", text);
		json_object_set_new(result, "warning", json_string(text));
	}
	reply(&controller->setup.replies, request->ticket, result, NULL);
}

static void handle_request(struct controller *controller, const struct request *request)
{
	switch (request->kind) {
	case REQUEST_SNAPSHOT:
		handle_snapshot(controller, request);
		break;
	case REQUEST_TUNE:
		handle_tune(controller, request);
		break;
	case REQUEST_PAUSE:
	case REQUEST_RESUME:
		controller->paused = request->kind == REQUEST_PAUSE;
		controller->timetable.resume_ns = UNKNOWN;
		capture_pause(controller->capture, controller->paused);
		publish(controller);
		reply(&controller->setup.replies, request->ticket, json_object(), NULL);
		break;
	case REQUEST_STATUS:
		queue_push(&controller->shared.tickets, &request->ticket);
		break;
	case REQUEST_STOP:
		end_with(controller, EXIT_DONE);
		break;
	default: /* recorder_submit() handles the other kinds */
		break;
	}
}

/*
 * Requests that arrive meanwhile wait for the next call. Otherwise a steady stream of them would
 * keep this thread from draining the buffers, answering status requests and keeping the timetable.
 */
static void handle_waiting_requests(struct controller *controller)
{
	size_t count = request_queue_count(&controller->requests);
	struct request request;

	while (!controller->ending && count-- &&
	       request_queue_take(&controller->requests, &request))
		handle_request(controller, &request);
	while (!controller->ending && timetable_take(&controller->timetable, &request))
		handle_request(controller, &request);
}

static void answer_statuses(struct controller *controller)
{
	struct status status;

	controller_status(controller, &status);
	for (uint64_t ticket; queue_take(&controller->shared.tickets, &ticket);)
		reply(&controller->setup.replies, ticket, status_to_json(&status, STATUS_PUBLIC),
		      NULL);
	status_free(&status);
}

static void handle_capture_events(struct controller *controller, struct capture_news news)
{
	const struct settings *settings = controller->setup.settings;
	const struct target *target = &settings->options.target;
	struct record_options options = *capture_options(controller->capture);
	struct error err;

	if (news.target_ended && !controller->target_ended) {
		controller->target_ended = true;
		publish(controller);
		/* CMD's exit is handled separately, when its exit status arrives. */
		if (target->pid_count || target->tid_count || target->cgroup) {
			log_add(controller->setup.log, LOG_NOTICE,
				target->cgroup ? "the cgroup has been removed"
					       : "the target has ended");
			if (!settings->live)
				end_with(controller, EXIT_DONE);
		}
	}
	if (news.snapshot_due && queue_has_room(controller))
		take_snapshot(controller, (struct snapshot_flags){ .gathered = true },
			      &(struct request){ .trigger = "full" }, true);
	controller->wants_reopen |= news.cpu_returned;
	if (controller->wants_reopen && !controller->target_ended && queue_has_room(controller)) {
		controller->wants_reopen = false;
		options.may_shrink = true;
		if (!reopen(controller, &options, &(struct request){ .trigger = "hotplug" }, &err))
			log_add_error(controller->setup.log, LOG_ERROR, &err);
	}
}

static void record_until_end(struct controller *controller)
{
	while (!controller->ending) {
		struct trigger_needs needs;
		struct request request;
		uint64_t wait_ns, reading_ns;
		int child_status;

		wakeup_fd_clear(controller->requests.wakeup_fd);
		/*
		 * Read the exit status first, so that requests made before CMD ended are handled.
		 */
		child_status = shared_status_lock(&controller->shared)->exit_status;
		shared_status_unlock(&controller->shared);
		handle_waiting_requests(controller);
		if (child_status >= 0 && !controller->setup.settings->live)
			end_with(controller, child_status);
		if (controller->ending)
			break;
		needs = triggers_poll(controller->setup.triggers, controller->capture);
		wait_ns = min_u64(timetable_wait(&controller->timetable), needs.wait_ns);
		/*
		 * Prefaulting the next copy buffer stays within the memory limit only if the queue
		 * has room.
		 */
		if (queue_has_room(controller) && capture_prefault(controller->capture))
			wait_ns = 0;
		reading_ns = shared_status_update(&controller->shared, controller->capture);
		stack_check_poll(controller->stack_check, controller->capture,
				 reading_ns != UNKNOWN);
		if (controller->shared.tickets.count && controller->shared.warm)
			answer_statuses(controller);
		capture_wait(controller->capture, controller->requests.wakeup_fd,
			     min_u64(reading_ns, wait_ns));
		/* A snapshot goes first, since trace is overwritten during a slow drain. */
		if (request_queue_take_snapshot(&controller->requests, &request))
			handle_snapshot(controller, &request);
		handle_capture_events(
			controller,
			capture_drain(controller->capture, reading_ns != UNKNOWN || needs.gauge));
	}
}

static void shut_down(struct controller *controller)
{
	const struct settings *settings = controller->setup.settings;
	struct request request;
	bool can_save;

	triggers_finish(controller->setup.triggers, controller->target_ended);
	shared_status_lock(&controller->shared)->state = RECORDING_STOPPING;
	shared_status_unlock(&controller->shared);
	request_queue_close(&controller->requests);
	disk_writer_expect_end(controller->setup.disk_writer);
	can_save = !controller->abandoned && capture_is_open(controller->capture);
	wakeup_fd_signal(controller->setup.stopping_fd);
	answer_statuses(controller);
	while (request_queue_take(&controller->requests, &request)) {
		if (request.kind == REQUEST_SNAPSHOT && can_save)
			handle_snapshot(controller, &request);
		else
			controller_refuse_late(controller, &request);
	}
	if (can_save) {
		bool wanted = settings->snapshot_on_exit ||
			      (!settings->live && !controller->has_snapshot);

		capture_pause(controller->capture, true);
		if (wanted || capture_plan(controller->capture)->mode == MODE_FULL)
			take_snapshot(controller,
				      (struct snapshot_flags){ .repeats = settings->whole },
				      &(struct request){ .trigger = "exit" }, !wanted);
	}
	capture_stop(controller->capture);
}

static void log_call_graph(struct log *log, const struct record_options *options)
{
	if (options->call_graph_reason[0])
		log_add(log, LOG_DETAIL, "chose --call-graph %s: %s",
			options->call_graph == CALL_GRAPH_DWARF ? "dwarf" : "fp",
			options->call_graph_reason);
}

static bool open_capture(struct controller *controller)
{
	struct log *log = controller->setup.log;
	struct record_options options = controller->setup.settings->options;
	char target[sizeof(controller->shared.status.target)];
	const struct plan *plan;
	char text[256];

	options.target.child = controller->setup.child;
	options.target.command =
		controller->setup.child ? controller->setup.settings->command[0] : NULL;
	options.ring_quota = controller->setup.settings->keep_bytes;
	options.watcher = triggers_watcher(controller->setup.triggers);
	controller->paused = options.start_paused;
	controller->capture = capture_open(&options, (struct listener){ log_notify, log },
					   &controller->open_error);
	if (!controller->capture)
		return false;
	plan = capture_plan(controller->capture);
	controller->started_ns = clock_monotonic_ns();
	controller->timetable = timetable_of(controller->setup.settings, controller->started_ns);
	target_text(&options.target, plan->cpu_wide, controller->setup.settings->command, target,
		    sizeof(target));
	text_copy(shared_status_lock(&controller->shared)->target, sizeof(target), target);
	shared_status_unlock(&controller->shared);
	tuning_describe(plan, text, sizeof(text));
	if (!plan->source && !options.event_count && !controller->setup.settings->live)
		log_add(log, LOG_NOTICE,
			"no trace hardware in use: sampling stacks with %s at %" PRIu64 " %s",
			plan->source_name, (uint64_t)plan->list.events[0].attr.attr.sample_period,
			plan->list.events[0].attr.attr.freq ? "Hz" : "ns apart");
	log_call_graph(log, capture_options(controller->capture));
	log_add(log, LOG_DETAIL, "%s on %s: %s", plan->list.events[0].name, target, text);
	publish(controller);
	return true;
}

void *capture_thread_run(void *context)
{
	struct controller *controller = context;
	bool opened = open_capture(controller);

	sem_post(&controller->opened);
	if (opened) {
		record_until_end(controller);
		shut_down(controller);
	}
	return NULL;
}
