/* Runs a recording: polls and drains its session, and reopens it when the options change. */
#include "capture/session/capture.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "capture/buffer/trace_buffer.h"
#include "capture/plan/auto_call_graph.h"
#include "capture/plan/plan_memory.h"
#include "capture/plan/refusal.h"
#include "capture/session/session.h"
#include "capture/system/hotplug.h"
#include "capture/system/machine.h"
#include "capture/waits/wait_events.h"

#define DRAIN_EVERY_NS (100 * NS_PER_MS)
/* A backward buffer needs no draining, and its sideband records wake the thread. */
#define IDLE_DRAIN_EVERY_NS (500 * NS_PER_MS)
#define CHECK_CPUS_EVERY_NS (500 * NS_PER_MS)
#define PRUNE_EVERY_NS (10 * NS_PER_S)
/* The longest time between two checks of the fill, which depends on the cost of a check. */
#define TRACE_FILL_NS (4 * NS_PER_MS)
#define SAMPLES_FILL_NS (20 * NS_PER_MS)
#define PUBLISH_FILL_NS (50 * NS_PER_MS)
/* Full mode starts a new file when trace has waited this long, even if the file is small. */
#define FILE_AGE_NS (2 * NS_PER_S)

struct capture {
	struct record_options options;
	struct capture_shared shared;
	struct session *session;
	struct snapshot *gathered; /* full mode's next file */
	uint64_t gathered_ns;
	struct wait_hooks hooks;
	bool holds_hooks;
	bool paused;
	uint64_t paused_ns;
	uint64_t gap_ns;
	uint64_t checked_ns;
	uint64_t pruned_ns;
	uint64_t scanned_ns;
};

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

static uint64_t snapshot_size(const struct plan *plan)
{
	return plan->snapshot_size && plan->mode != MODE_FULL ? plan->snapshot_size : UINT64_MAX;
}

/* Returns whether all of the target's threads have ended. */
static bool poll_mmaps(struct session *session, int wake_fd, uint64_t timeout_ns)
{
	const struct code_watch *watch = &session->shared->code_watch;
	size_t count = session->mmap_count + 1 + watch->count;
	struct pollfd *fds = must_alloc(count, sizeof(*fds));
	uint64_t now_ns = perf_clock_now(&session->shared->clock);
	bool ended = !session->plan.cpu_wide;
	bool idle = !session->plan.source && session->plan.mode == MODE_SNAPSHOT;

	timeout_ns = min_u64(timeout_ns, idle ? IDLE_DRAIN_EVERY_NS : DRAIN_EVERY_NS);
	FOR_EACH_BUFFER (buffer, session)
		timeout_ns = min_u64(timeout_ns, sub_sat(buffer->due_ns, now_ns));
	for (size_t i = 0; i < session->mmap_count; i++)
		fds[i] = (struct pollfd){ .fd = event_mmap_poll_fd(&session->mmaps[i]),
					  .events = POLLIN };
	fds[session->mmap_count] = (struct pollfd){ .fd = wake_fd, .events = POLLIN };
	for (size_t i = 0; i < watch->count; i++)
		fds[session->mmap_count + 1 + i] =
			(struct pollfd){ .fd = watch->cpus[i].fd, .events = POLLIN };
	ppoll(fds, count, &(struct timespec){ .tv_nsec = (long)timeout_ns }, NULL);
	for (size_t i = 0; i < session->mmap_count; i++) {
		session->mmaps[i].polled += (fds[i].revents & POLLHUP) != 0;
		ended &= event_mmap_poll_fd(&session->mmaps[i]) < 0;
	}
	free(fds);
	return ended;
}

/* Returns whether a CPU has come online that has no working events. */
static bool check_cpus(struct session *session)
{
	bool returned = false;

	FOR_EACH_MMAP (mmap, session) {
		uint64_t online_id =
			mmap->cpu >= 0 ? hotplug_online_id(mmap->cpu, mmap->online_id) : 0;

		if (online_id == mmap->online_id)
			continue;
		notice(&session->shared->listener, "CPU %d %s", mmap->cpu,
		       online_id ? "is back online" : "went offline");
		mmap->online_id = online_id;
		mmap->offline = !online_id;
		/*
		 * Per-task events survive hotplug, but perf_event_exit_cpu_context() detaches
		 * CPU-wide events permanently.
		 */
		returned |= online_id && (session->plan.cpu_wide || !event_mmap_is_open(mmap));
	}
	return returned;
}

static void do_periodic_work(struct capture *capture, struct capture_news *news)
{
	struct session *session = capture->session;
	struct capture_shared *shared = &capture->shared;
	uint64_t now_ns = clock_monotonic_ns();

	if (now_ns - capture->checked_ns >= CHECK_CPUS_EVERY_NS) {
		capture->checked_ns = now_ns;
		news->cpu_returned = check_cpus(session);
		news->target_ended |=
			session->plan.cgroup && cgroup_is_removed(session->plan.cgroup);
		code_watch_check_cpus(&shared->code_watch);
	}
	if (session->lost_since_ns && now_ns - capture->scanned_ns >= PRUNE_EVERY_NS) {
		capture->scanned_ns = now_ns;
		warning(&shared->listener, "the data area overflowed, so some records may be lost; "
					   "raise the first size of -m");
		session_scan(session, &capture->options.target, session->lost_since_ns);
		session->lost_since_ns = 0;
	}
	if (now_ns - capture->pruned_ns >= PRUNE_EVERY_NS) {
		capture->pruned_ns = now_ns;
		tasks_prune(&shared->tasks, perf_clock_now(&shared->clock));
		descendants_prune(&shared->descendants);
		perf_clock_adjust(&shared->clock);
		waits_set_clock(session->waits, &shared->clock);
	}
}

static struct snapshot *gathered(struct capture *capture)
{
	if (!capture->gathered) {
		capture->gathered = session_begin_snapshot(capture->session);
		capture->gathered_ns = clock_monotonic_ns();
	}
	return capture->gathered;
}

/* In full mode, empties the buffers that hold enough trace. Returns whether a file is due. */
static bool gather(struct capture *capture)
{
	struct copy_request request = { .max = UINT64_MAX,
					.time_ns = perf_clock_now(&capture->shared.clock) };
	struct session *session = capture->session;
	uint64_t bytes = summary_trace_bytes(&gathered(capture)->summary);
	bool old = clock_monotonic_ns() - capture->gathered_ns >= FILE_AGE_NS;
	uint64_t file_size = plan_file_size(&session->plan);
	bool waiting = bytes > 0;

	/*
	 * If the disk is this far behind, leave the trace in the buffers and let the driver report
	 * the loss.
	 */
	if (bytes >= 2 * file_size)
		return true;
	FOR_EACH_BUFFER (buffer, session) {
		uint64_t ready = buffer->kind ? buffer->kind->ready(buffer) : 0;

		waiting |= ready > 0;
		if (ready >= buffer->size / 8 || (ready && old))
			session_take(session, (size_t)(buffer - session->buffers), &request,
				     capture->gathered);
		else if (buffer->kind && !ready)
			session_cover(
				buffer, &request,
				&capture->gathered->summary.buffers[buffer - session->buffers]);
	}
	if (!waiting)
		capture->gathered_ns = clock_monotonic_ns();
	return waiting && (old || summary_trace_bytes(&capture->gathered->summary) >= file_size);
}

/*
 * A sink's trace is copied out only when the last CPU that uses it stops (tmc_update_etr_buffer()).
 * sysfs may not show which CPUs those are, so stop them all.
 */
static void before_drain(struct session *session, bool watched)
{
	uint64_t now_ns = perf_clock_now(&session->shared->clock);
	bool empties_sinks = false;

	FOR_EACH_BUFFER (buffer, session)
		empties_sinks |= session->plan.sink.copies && buffer->due_ns <= now_ns &&
				 (watched || session->plan.mode == MODE_FULL);
	FOR_EACH_BUFFER (buffer, session)
		if (empties_sinks && buffer->kind)
			buffer_freeze(buffer);
	FOR_EACH_BUFFER (buffer, session)
		if (buffer->kind && buffer->kind->before_drain)
			buffer->kind->before_drain(buffer, watched);
}

static void after_drain(struct buffer *buffer, const struct listener *listener)
{
	if (buffer->kind)
		buffer->kind->after_drain(buffer);
	if (!buffer->stalled || buffer->warned_of_stall)
		return;
	buffer->warned_of_stall = true;
	warning(listener,
		"the driver has stopped tracing on CPU %s, and auxtop keeps restarting it: %s",
		buffer->cpus,
		buffer->plan->sink.copies
			? "another program may hold the sink, or the preset is unknown"
			: "the disk may be too slow, or see the kernel log");
}

struct capture_news capture_wait(struct capture *capture, int wake_fd, uint64_t timeout_ns,
				 bool watched)
{
	struct session *session = capture->session;
	struct capture_news news = { .target_ended = poll_mmaps(session, wake_fd, timeout_ns) };

	before_drain(session, watched);
	session_drain(session);
	if (session->plan.mode == MODE_FULL)
		news.snapshot_due = gather(capture);
	FOR_EACH_BUFFER (buffer, session)
		after_drain(buffer, &capture->shared.listener);
	session_drain_code_changes(session);
	do_periodic_work(capture, &news);
	return news;
}

bool capture_prefault(struct capture *capture)
{
	FOR_EACH_BUFFER (buffer, capture->session)
		if (buffer->kind && buffer->kind->prefault &&
		    buffer->kind->prefault(buffer, snapshot_size(&capture->session->plan)))
			return true;
	return false;
}

struct snapshot *capture_snapshot(struct capture *capture, struct snapshot_flags flags)
{
	struct snapshot *snapshot = gathered(capture);
	const struct plan *plan = &capture->session->plan;
	struct summary *summary = &snapshot->summary;
	/* Full mode cannot repeat saved bytes, because it has freed them for reuse. */
	struct copy_request request = { flags.uncut ? UINT64_MAX : snapshot_size(plan),
					flags.repeats && plan->mode != MODE_FULL,
					perf_clock_now(&capture->shared.clock), .peeks = false };

	capture->gathered = NULL;
	summary->wall_ns = clock_wall_ns();
	summary->time_ns = request.time_ns;
	summary->gap_ns = capture->gap_ns;
	capture->gap_ns = 0;
	if (!flags.gathered)
		session_take_all(capture->session, &request, snapshot);
	capture->session->stuck_tid = flags.stuck_tid;
	session_finish_snapshot(capture->session, snapshot);
	return snapshot;
}

struct snapshot *capture_peek(struct capture *capture)
{
	return session_peek(capture->session);
}

void capture_complete(struct capture *capture, struct snapshot *snapshot)
{
	titles_complete(capture->shared.tasks.titles, snapshot);
	machine_describe(snapshot);
	objects_complete(capture->shared.tasks.objects, snapshot);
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

struct reading *capture_read(struct capture *capture, size_t *count)
{
	struct session *session = capture->session;
	struct reading *readings = must_alloc(session->buffer_count, sizeof(*readings));

	session_drain(session);
	for (*count = 0; *count < session->buffer_count; ++*count) {
		struct reading *reading = &readings[*count];

		buffer_read(&session->buffers[*count], snapshot_size(&session->plan), reading);
		reading->generation = session->generation;
		if (reading->cpu < 0)
			text_copy(reading->name, sizeof(reading->name),
				  reading->tid < 0
					  ? session->plan.sink.name
					  : tasks_name(&capture->shared.tasks, reading->tid));
	}
	return readings;
}

uint64_t capture_fullest(struct capture *capture, uint64_t percent, uint64_t *recheck_ns)
{
	uint64_t max = snapshot_size(&capture->session->plan), fullest = 0;

	*recheck_ns = capture->session->plan.source ? TRACE_FILL_NS : SAMPLES_FILL_NS;
	FOR_EACH_BUFFER (buffer, capture->session) {
		struct reading reading = { .size = buffer->size };
		uint64_t room, interval_ns;

		if (buffer->kind)
			buffer->kind->read(buffer, max, &reading);
		room = min_u64(reading.size, max);
		if (reading.unsaved != UNKNOWN)
			fullest = max_u64(fullest, min_u64(100, scale(reading.unsaved, 100, room)));
		/* Check several times while the rest of the buffer fills. */
		interval_ns = scale(room * (100 - percent) / 100, NS_PER_S / 4,
				    max_u64(reading.bytes_per_s.value, 1));
		if (reading.method == GAUGE_PUBLISH)
			buffer->due_ns =
				min_u64(buffer->due_ns,
					buffer_now(buffer) + min_u64(interval_ns, PUBLISH_FILL_NS));
		*recheck_ns = min_u64(*recheck_ns, max_u64(interval_ns, TRACE_FILL_NS / 8));
	}
	return fullest;
}

uint64_t capture_locked_bytes(const struct capture *capture)
{
	uint64_t bytes = code_watch_locked(&capture->shared.code_watch) +
			 waits_locked_bytes(capture->session->waits);

	FOR_EACH_MMAP (mmap, capture->session)
		bytes += pages_locked(&mmap->records) + pages_locked(&mmap->samples);
	return bytes;
}

uint64_t capture_locked_limit(const struct capture *capture)
{
	return capture->shared.privileges.locked_limit;
}

struct capture_memory capture_memory(const struct capture *capture)
{
	const struct plan *plan = &capture->session->plan;
	uint64_t max_queue = plan_queue_limit(plan, plan->buffer_size, plan->buffer_count);

	return (struct capture_memory){
		.needed = plan_memory_needed(plan, plan->buffer_size, plan->buffer_count),
		.limit = plan->memory.bytes,
		.usual_queue = min_u64(capture_locked_bytes(capture) + QUEUE_HEADROOM, max_queue),
		.max_queue = max_queue,
	};
}

const char *capture_waits(const struct capture *capture)
{
	const struct session *session = capture->session;
	bool opens_later = capture->paused && session->generation && session->plan.waits.events;

	if (!session->waits && !opens_later)
		return "off";
	return session->plan.waits.missing[0] ? "partial" : "full";
}

uint64_t capture_untraced_processes(const struct capture *capture)
{
	return descendants_untraced(&capture->shared.descendants);
}

uint64_t capture_processes(const struct capture *capture)
{
	return capture->session->plan.cpu_wide ? UNKNOWN : capture->shared.tasks.processes.count;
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
