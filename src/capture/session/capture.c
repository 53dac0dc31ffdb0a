/* Opens, pauses and closes a recording's session, and reopens it when the options change. */
#include "capture/session/capture.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "capture/buffer/trace_buffer.h"
#include "capture/plan/auto_call_graph.h"
#include "capture/plan/refusal.h"
#include "capture/session/capture_state.h"

static void set_enabled(struct session *session, bool on)
{
	FOR_EACH_BUFFER (buffer, session)
		buffer_set_on(buffer, buffer->on && on);
	FOR_EACH_MMAP (mmap, session)
		event_mmap_set_enabled(mmap, on);
	FOR_EACH_BUFFER (buffer, session)
		buffer_set_on(buffer, on);
}

static bool open_session(struct capture *capture, const struct record_options *options, bool quiet,
			 struct error *err)
{
	struct capture_shared *shared = &capture->shared;
	uint64_t since_ns = shared->generations ? perf_clock_now(&shared->clock) : 0;
	struct listener listener = quiet ? (struct listener){ 0 } : shared->listener;
	struct plan plan;

	if (plan_make(&plan, options, &shared->privileges, &listener, err)) {
		if (!shared->generations)
			perf_clock_start(&shared->clock, !plan.source);
		capture->session = session_open(shared, &plan, &options->target, err);
	}
	plan_free(&plan);
	if (!capture->session)
		return false;
	capture->options = *options;
	capture->options.buffer_size = capture->session->plan.buffer_size =
		capture->session->sizes.buffer;
	capture->options.mode = capture->session->plan.mode;
	capture->options.memory = capture->session->plan.memory;
	capture->options.default_frequency = capture->session->plan.default_frequency;
	capture->options.may_shrink = false;
	if (options->snapshot_size > capture->options.buffer_size)
		capture->options.snapshot_size = capture->session->plan.snapshot_size = 0;
	session_scan(capture->session, &options->target, since_ns);
	if (!capture->session->generation)
		session_open_waits(capture->session, &options->target);
	return true;
}

/* The call-graph method is chosen once, so that it stays the same when other settings change. */
static bool choose_and_open(struct capture *capture, struct record_options options,
			    struct error *err)
{
	auto_call_graph_choose(&options, &capture->shared.privileges);
	capture->shared.tasks.keeps_data = options.call_graph == CALL_GRAPH_DWARF;
	return open_session(capture, &options, false, err);
}

/*
 * If the default trace hardware fails, fall back to sampled stacks. An event that the user named
 * never falls back.
 */
static bool open_first_session(struct capture *capture, const struct record_options *options,
			       struct error *err)
{
	struct record_options sampling = *options;
	struct error ignored;

	if (choose_and_open(capture, *options, err))
		return true;
	sampling.no_hardware = true;
	if (options->event_count || !plan_default_source() || err->usage || options->buffer_size ||
	    !choose_and_open(capture, sampling, &ignored))
		return false;
	warning(&capture->shared.listener, "sampling stacks instead, since %s; %s", err->cause,
		err->remedy);
	return true;
}

static void watch_kernel(struct capture_shared *shared, const struct plan *plan)
{
	kernel_image_read(&shared->kernel);
	if (plan->traces_kernel && !shared->privileges.whole_cpus)
		code_watch_start(&shared->code_watch,
				 (struct code_watch_options){
					 .pokes = plan->source != NULL,
					 .monotonic = shared->clock.monotonic,
					 .scarce = shared->privileges.locked_limit != UNKNOWN });
}

struct capture *capture_open(const struct record_options *options, struct listener listener,
			     struct error *err)
{
	struct capture *capture = must_alloc(1, sizeof(*capture));
	struct capture_shared *shared = &capture->shared;

	shared->listener = listener;
	privileges_find(&shared->privileges);
	shared->tasks.objects = objects_new(err);
	shared->start_paused = options->start_paused;
	shared->tasks.watcher = options->watcher;
	shared->tasks.titles = options->titles ? titles_new(options->target.cgroup, err) : NULL;
	if (!shared->tasks.objects || (options->titles && !shared->tasks.titles) ||
	    !open_first_session(capture, options, err)) {
		capture_free(capture);
		return NULL;
	}
	if (capture->session->plan.traces_kernel ||
	    wait_plan_has(&capture->session->plan.waits, WAIT_STACKS))
		watch_kernel(shared, &capture->session->plan);
	FOR_EACH_BUFFER (buffer, capture->session)
		buffer_set_on(buffer, capture->session->on_exec);
	if (!capture->session->on_exec) {
		session_enable_waits(capture->session, &options->target, !options->start_paused);
		set_enabled(capture->session, !options->start_paused);
	}
	capture->paused = options->start_paused;
	capture->pruned_ns = capture->paused_ns = clock_monotonic_ns();
	return capture;
}

void capture_stop(struct capture *capture)
{
	snapshot_free(capture->gathered);
	capture->gathered = NULL;
	session_close(capture->session);
	capture->session = NULL;
}

bool capture_is_open(const struct capture *capture)
{
	return capture->session != NULL;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	capture_stop(capture);
	if (capture->holds_hooks)
		wait_hooks_release(&capture->hooks);
	tasks_free(&capture->shared.tasks);
	titles_free(capture->shared.tasks.titles);
	objects_free(capture->shared.tasks.objects);
	map_free(&capture->shared.thread_indexes, free);
	descendants_free(&capture->shared.descendants);
	free(capture->shared.kernel.parts);
	code_watch_free(&capture->shared.code_watch);
	bytes_free(&capture->shared.code_changes.records);
	free(capture);
}

const struct plan *capture_plan(const struct capture *capture)
{
	return &capture->session->plan;
}

const struct record_options *capture_options(const struct capture *capture)
{
	return &capture->options;
}

/* With HEAD_OFFSET, the stream offset of a pause is known only after the laps are counted. */
static void count_laps_before_resuming(struct session *session)
{
	FOR_EACH_BUFFER (buffer, session) {
		if (!buffer_has_aux_state(buffer) || session->plan.source->head != HEAD_OFFSET)
			continue;
		session_collect(session, buffer);
		trace_buffer_update_head(buffer);
	}
}

void capture_pause(struct capture *capture, bool paused)
{
	if (paused == capture->paused)
		return;
	capture->paused = paused;
	if (paused)
		capture->paused_ns = clock_monotonic_ns();
	else
		count_laps_before_resuming(capture->session);
	set_enabled(capture->session, !paused);
	if (!paused)
		capture->gap_ns += clock_monotonic_ns() - capture->paused_ns;
	session_enable_waits(capture->session, &capture->options.target, !paused);
}

static bool same_events(const struct plan *a, const struct plan *b)
{
	if (a->list.count != b->list.count || a->mode != b->mode ||
	    a->buffer_size != b->buffer_size)
		return false;
	for (size_t i = 0; i < a->list.count; i++)
		if (memcmp(a->list.events[i].attr.words, b->list.events[i].attr.words,
			   sizeof(a->list.events[i].attr.words)) != 0)
			return false;
	return true;
}

/* Trying a size discards the trace in the buffers, so first check whether it can possibly fit. */
static bool may_fit(const struct session *session, const struct plan *plan, struct error *err)
{
	uint64_t now = session->sizes.buffer, count = 0;
	struct privileges privileges;

	if (plan->may_shrink || plan->mode != session->plan.mode || plan->buffer_size <= now)
		return true;
	FOR_EACH_BUFFER (buffer, session)
		count += buffer->mmap_count;
	/* The limit may have been raised since the start. */
	privileges_find(&privileges);
	/* If some larger size may fit, only trying can show which. */
	if (2 * now * count < privileges.locked_limit)
		return true;
	refusal_of_map(&(struct attempt){ .errnum = EPERM }, &privileges, plan->buffer_size, now,
		       err);
	error_prefix(err, "nothing changed");
	return false;
}

bool capture_check(struct capture *capture, struct record_options *options, bool *reopens,
		   struct error *err)
{
	struct memory_limit limit = memory_limit_find("");
	struct plan plan;
	bool good;

	/* If memory has become scarce, a change that needs no more of it is still allowed. */
	if (limit.bytes < capture_memory(capture).needed)
		limit = (struct memory_limit){ capture_memory(capture).needed,
					       "what it has now, since memory is short" };
	options->memory = limit;
	good = plan_make(&plan, options, &capture->shared.privileges, &capture->shared.listener,
			 err) &&
	       may_fit(capture->session, &plan, err);
	*reopens = good && !same_events(&plan, &capture->session->plan);
	plan_free(&plan);
	return good;
}

enum retuning capture_retune(struct capture *capture, const struct record_options *options,
			     bool reopen, struct error *err)
{
	struct record_options before = capture->options;
	enum retuning result = RETUNE_DONE;
	struct error second;

	if (!reopen) {
		capture->options = *options;
		capture->options.buffer_size = before.buffer_size;
		capture->options.memory = before.memory;
		capture->session->plan.snapshot_size = options->snapshot_size;
		if (capture->options.mode != MODE_SAMPLE && options->sample_size)
			capture->session->plan.sample_size = options->sample_size;
		return RETUNE_DONE;
	}
	if (!capture->holds_hooks)
		capture->hooks = wait_hooks_hold(&capture->session->plan.waits);
	capture->holds_hooks = true;
	/*
	 * The PMU is exclusive (exclusive_event_installable()), so close the old events before
	 * opening the new ones.
	 */
	capture_stop(capture);
	privileges_find(&capture->shared.privileges);
	before.may_shrink = true;
	if (!open_session(capture, options, true, err))
		result = open_session(capture, &before, true, &second) ? RETUNE_UNDONE
								       : RETUNE_BROKEN;
	if (result == RETUNE_BROKEN)
		*err = second;
	return result;
}
