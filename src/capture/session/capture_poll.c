/* Waits for the kernel, drains the buffers, and does a recording's periodic work. */
#include <poll.h>
#include <stdlib.h>

#include "base/memory.h"
#include "capture/session/capture_state.h"
#include "capture/system/hotplug.h"

#define DRAIN_EVERY_NS (100 * NS_PER_MS)
/* A backward buffer needs no draining, and its sideband records wake the thread. */
#define IDLE_DRAIN_EVERY_NS (500 * NS_PER_MS)
#define CHECK_CPUS_EVERY_NS (500 * NS_PER_MS)
#define PRUNE_EVERY_NS (10 * NS_PER_S)

void capture_wait(struct capture *capture, int wake_fd, uint64_t timeout_ns)
{
	struct session *session = capture->session;
	const struct code_watch *watch = &session->shared->code_watch;
	size_t count = session->mmap_count + 1 + watch->count;
	struct pollfd *fds = must_alloc(count, sizeof(*fds));
	uint64_t now_ns = perf_clock_now(&session->shared->clock);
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
	for (size_t i = 0; i < session->mmap_count; i++)
		session->mmaps[i].polled += (fds[i].revents & POLLHUP) != 0;
	free(fds);
}

static bool all_threads_ended(struct session *session)
{
	FOR_EACH_MMAP (mmap, session)
		if (event_mmap_poll_fd(mmap) >= 0)
			return false;
	return !session->plan.cpu_wide;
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

struct capture_news capture_drain(struct capture *capture, bool watched)
{
	struct session *session = capture->session;
	struct capture_news news = { .target_ended = all_threads_ended(session) };

	before_drain(session, watched);
	session_drain(session);
	if (session->plan.mode == MODE_FULL)
		news.snapshot_due = capture_gather(capture);
	FOR_EACH_BUFFER (buffer, session)
		after_drain(buffer, &capture->shared.listener);
	session_drain_code_changes(session);
	do_periodic_work(capture, &news);
	return news;
}
