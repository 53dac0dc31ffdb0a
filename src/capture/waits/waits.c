/* The thread that drains the events for waits, limits their stacks, and reads the rest in /proc. */
#include "capture/waits/waits.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/thread.h"
#include "capture/waits/running_sample.h"
#include "capture/waits/throttling.h"
#include "capture/waits/wait_drain.h"
#include "capture/waits/wait_writer.h"

#define BUSY_POLL_NS (5 * NS_PER_MS)
#define QUIET_POLL_NS (20 * NS_PER_MS)
#define IDLE_POLL_NS (500 * NS_PER_MS)
#define STAY_BUSY_NS NS_PER_S
/* After a wait for a CPU this long, the thread may be in another cgroup than it was. */
#define LOOK_AGAIN_DELAY_NS (20 * NS_PER_MS)
#define CHECK_CPUS_EVERY_NS (500 * NS_PER_MS)
/* Newer records are left for the next pass, because another CPU may still write an older one. */
#define SETTLE_NS (50 * NS_PER_US)
/* Reading /proc takes about a twentieth of this, so it keeps within 5% of a CPU. */
#define READ_INTERVAL_NS NS_PER_MS
#define READ_BURST_NS NS_PER_S

enum {
	READS_PER_PASS = 16,
	SHORT_READS_PER_PASS = 2,
	/* The kernel drops records unless the thread gets a CPU within some milliseconds. */
	DRAIN_NICE = -10,
};

struct waits {
	pthread_t thread;
	int wakeup_fd;
	/* Only the thread uses these two. */
	struct bytes sample;
	uint64_t reading_until_ns; /* when the recent reads of /proc will have been paid for */

	pthread_mutex_t lock; /* of all that follows */
	struct wait_events events;
	struct wait_tracker tracker;
	struct throttling throttling;
	struct perf_clock clock;
	bool closing;
	uint64_t started_ns; /* 0 until it first runs */
	uint64_t paused_ns;  /* 0 while it runs */
	uint64_t active_ns;  /* when there last were records */
	uint64_t checked_ns;
	uint64_t stream_offset;
};

static void note_throttling(struct waits *waits, uint64_t now_ns)
{
	struct wait_tracker *tracker = &waits->tracker;

	/* A cgroup must have been read before its first throttling can be seen. */
	if (tracker->last_target)
		throttling_watch(&waits->throttling, tracker->last_target, now_ns);
	tracker->last_target = 0;
	throttling_read(&waits->throttling, now_ns);
	for (size_t i = 0; i < tracker->delay_count; i++) {
		const struct delay *delay = &tracker->delays[i];
		struct wait_note note = { WAIT_NOTE_THROTTLED, delay->from_ns, delay->to_ns,
					  .pid = delay->pid, .tid = delay->tid };

		if (delay->to_ns - delay->from_ns >= LOOK_AGAIN_DELAY_NS)
			throttling_forget(&waits->throttling, delay->tid);
		throttling_watch(&waits->throttling, delay->tid, now_ns);
		note.value = throttling_between(&waits->throttling, delay->tid, delay->from_ns,
						delay->to_ns);
		if (!note.value) {
			note.kind = WAIT_NOTE_MAYBE_THROTTLED;
			note.value =
				throttling_unseen(&waits->throttling, delay->tid, delay->from_ns);
		}
		if (note.value)
			wait_store_add_note(&tracker->store, &note, tracker->note_id);
	}
	tracker->delay_count = 0;
}

static void drain(struct waits *waits, uint64_t until_ns)
{
	if (wait_events_drain(&waits->events, &waits->tracker, until_ns))
		waits->active_ns = until_ns;
	note_throttling(waits, perf_clock_now(&waits->clock));
}

static void apply_budget(struct wait_events *events, int32_t cpu, struct stack_budget *budget,
			 uint64_t switches, uint64_t now_ns)
{
	if (stack_budget_should_toggle(budget, switches, now_ns))
		wait_events_enable_stacks(events, cpu, budget, budget->is_off);
}

/* Returns whether the target's stacks are off on any CPU. */
static bool limit_stacks(struct wait_events *events, const struct wait_tracker *tracker,
			 uint64_t now_ns)
{
	bool counts = wait_plan_has(tracker->plan, WAIT_SWITCHES);
	bool any = false;

	for (struct wait_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count; cpu++) {
		apply_budget(events, cpu->cpu, &cpu->of_target,
			     counts ? tracker->target_switches[cpu->cpu] : UNKNOWN, now_ns);
		apply_budget(events, cpu->cpu, &cpu->of_interrupts, UNKNOWN, now_ns);
		any |= cpu->of_target.is_off;
	}
	return any;
}

/* The lock is released meanwhile, because a read can block on the target. */
static void read_stackless(struct waits *waits, uint64_t now_ns)
{
	const struct event *event = &waits->tracker.plan->events[WAIT_BLOCKED];
	struct blocked_thread threads[READS_PER_PASS];
	struct perf_clock clock = waits->clock;
	uint64_t id = waits->events.blocked_id;
	size_t count = wait_tracker_stackless(
		&waits->tracker, now_ns, threads,
		waits->reading_until_ns > now_ns + READ_BURST_NS ? 0 : READS_PER_PASS,
		waits->reading_until_ns > now_ns ? 0 : SHORT_READS_PER_PASS);

	waits->reading_until_ns =
		max_u64(waits->reading_until_ns, now_ns) + count * READ_INTERVAL_NS;
	for (size_t i = 0; i < count && !waits->closing; i++) {
		struct record record;

		pthread_mutex_unlock(&waits->lock);
		if (!threads[i].pid)
			threads[i].pid = (int32_t)proc_status(threads[i].tid, "Tgid");
		waits->sample.size = 0;
		blocked_sample_make(&threads[i], &event->attr.attr, id, &clock, &waits->sample);
		pthread_mutex_lock(&waits->lock);
		FOR_EACH_RECORD (record, &waits->sample)
			wait_tracker_add_stack(&waits->tracker, &threads[i], &record);
	}
}

static void check_cpus(struct waits *waits, uint64_t now_ns)
{
	if (now_ns < waits->checked_ns + CHECK_CPUS_EVERY_NS)
		return;
	if (wait_events_check_cpus(&waits->events))
		wait_store_add_gap(
			&waits->tracker.store,
			(struct wait_gap){ waits->checked_ns, perf_clock_now(&waits->clock) });
	waits->checked_ns = now_ns;
}

/* Does one pass, and returns how soon the next one is due. */
static uint64_t do_pass(struct waits *waits)
{
	uint64_t now_ns = perf_clock_now(&waits->clock);
	bool lacks_stacks;

	if (waits->paused_ns)
		return IDLE_POLL_NS;
	drain(waits, now_ns - SETTLE_NS);
	check_cpus(waits, now_ns);
	lacks_stacks = limit_stacks(&waits->events, &waits->tracker, now_ns) ||
		       waits->events.lacks_descriptors ||
		       !wait_plan_has(waits->tracker.plan, WAIT_STACKS);
	lacks_stacks |= now_ns < waits->events.lost_stacks_ns + STAY_BUSY_NS;
	read_stackless(waits, now_ns);
	if (waits->tracker.stackless_count ||
	    (lacks_stacks && now_ns < waits->active_ns + STAY_BUSY_NS))
		return BUSY_POLL_NS;
	return lacks_stacks || waits->throttling.count ? QUIET_POLL_NS : IDLE_POLL_NS;
}

/*
 * Its own switches are among the records that it reads. They cannot keep it awake, because only a
 * quarter of an area wakes it, and its own stacks are discarded.
 */
static void *run(void *context)
{
	struct waits *waits = context;
	size_t count = 2 * waits->events.cpu_count;
	struct pollfd *fds = must_alloc(count + 1, sizeof(*fds));

	(void)setpriority(PRIO_PROCESS, (id_t)gettid(), DRAIN_NICE);
	fds[count] = (struct pollfd){ .fd = waits->wakeup_fd, .events = POLLIN };
	pthread_mutex_lock(&waits->lock);
	while (!waits->closing) {
		struct timespec timeout = { .tv_nsec = (long)do_pass(waits) };

		for (size_t i = 0; i < count; i++) {
			const struct wait_cpu *cpu = &waits->events.cpus[i / 2];

			fds[i] = (struct pollfd){ .fd = i % 2 ? cpu->stacks.fd : cpu->schedule.fd,
						  .events = POLLIN };
		}
		pthread_mutex_unlock(&waits->lock);
		ppoll(fds, count + 1, &timeout, NULL);
		if (fds[count].revents)
			wakeup_fd_clear(waits->wakeup_fd);
		pthread_mutex_lock(&waits->lock);
	}
	pthread_mutex_unlock(&waits->lock);
	free(fds);
	return NULL;
}

static void free_waits(struct waits *waits)
{
	wait_events_close(&waits->events);
	wait_tracker_free(&waits->tracker);
	throttling_free(&waits->throttling);
	bytes_free(&waits->sample);
	file_close(&waits->wakeup_fd);
	pthread_mutex_destroy(&waits->lock);
	free(waits);
}

static void resume(struct waits *waits, const struct ids *tids, bool on_exec)
{
	uint64_t now_ns;

	wait_events_enable(&waits->events, true, on_exec);
	now_ns = perf_clock_now(&waits->clock);
	if (waits->started_ns)
		wait_tracker_skip(&waits->tracker, (struct wait_gap){ waits->paused_ns, now_ns });
	else
		waits->started_ns = waits->tracker.started_ns = waits->checked_ns = now_ns;
	waits->paused_ns = 0;
	for (size_t i = 0; i < tids->count; i++) {
		wait_tracker_add_target(&waits->tracker, tids->ids[i], !on_exec, now_ns);
		throttling_watch(&waits->throttling, tids->ids[i], now_ns);
	}
}

struct waits *waits_open(const struct plan *plan, const struct ids *tids, bool on_exec,
			 const struct perf_clock *clock, const struct listener *listener)
{
	struct waits *waits;
	struct error err;

	if (plan->waits.missing[0])
		notice(listener, "%s", plan->waits.missing);
	if (!plan->waits.events)
		return NULL;
	waits = must_alloc(1, sizeof(*waits));
	*waits = (struct waits){ .wakeup_fd = wakeup_fd_new(),
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .events.plan = plan,
				 .clock = *clock,
				 .paused_ns = perf_clock_now(clock) };
	if (waits->wakeup_fd < 0 || !wait_events_open(&waits->events, tids, on_exec)) {
		notice(listener, "waits are not recorded: %s",
		       errno == EPERM && plan->locking_limited
			       ? "the limit on locked memory is used up; choose smaller buffers"
			       : strerror(errno));
		free_waits(waits);
		return NULL;
	}
	wait_tracker_start(&waits->tracker, plan, waits->events.blocked_id);
	if (waits->tracker.traced_cpus)
		throttling_watch_all(&waits->throttling, perf_clock_now(clock));
	if (on_exec)
		resume(waits, tids, true);
	if (!thread_start(&waits->thread, "waits", run, waits, &err)) {
		warning(listener, "waits are not recorded: %s", err.cause);
		free_waits(waits);
		return NULL;
	}
	if (waits->events.lacks_descriptors)
		notice(listener, "some threads' waits lack details, because too few files may be "
				 "open; raise the limit with ulimit -n");
	return waits;
}

void waits_close(struct waits *waits)
{
	if (!waits)
		return;
	pthread_mutex_lock(&waits->lock);
	waits->closing = true;
	pthread_mutex_unlock(&waits->lock);
	wakeup_fd_signal(waits->wakeup_fd);
	pthread_join(waits->thread, NULL);
	free_waits(waits);
}

void waits_pause(struct waits *waits)
{
	if (!waits)
		return;
	pthread_mutex_lock(&waits->lock);
	if (!waits->paused_ns) {
		waits->paused_ns = perf_clock_now(&waits->clock);
		wait_events_enable(&waits->events, false, false);
		drain(waits, perf_clock_now(&waits->clock) + SETTLE_NS);
	}
	pthread_mutex_unlock(&waits->lock);
}

void waits_resume(struct waits *waits, const struct ids *tids)
{
	if (!waits)
		return;
	pthread_mutex_lock(&waits->lock);
	if (waits->paused_ns)
		resume(waits, tids, false);
	pthread_mutex_unlock(&waits->lock);
	wakeup_fd_signal(waits->wakeup_fd);
}

void waits_set_clock(struct waits *waits, const struct perf_clock *clock)
{
	if (!waits)
		return;
	pthread_mutex_lock(&waits->lock);
	waits->clock = *clock;
	pthread_mutex_unlock(&waits->lock);
}

uint64_t waits_locked_bytes(struct waits *waits)
{
	uint64_t bytes;

	if (!waits)
		return 0;
	pthread_mutex_lock(&waits->lock);
	bytes = wait_events_locked(&waits->events);
	pthread_mutex_unlock(&waits->lock);
	return bytes;
}

static struct bytes write_records(struct waits *waits, uint64_t since_ns)
{
	uint64_t now_ns = waits->paused_ns ? waits->paused_ns : perf_clock_now(&waits->clock);
	struct wait_list list = { 0 };
	struct bytes records;

	since_ns = max_u64(since_ns, waits->started_ns);
	if (!waits->started_ns || since_ns > now_ns)
		return (struct bytes){ 0 };
	if (!waits->paused_ns)
		drain(waits, now_ns);
	wait_tracker_list(&waits->tracker, since_ns, now_ns, &list);
	*ARRAY_ADD(list.notes, list.note_count) =
		(struct wait_note){ WAIT_NOTE_COVERED, since_ns, now_ns, 0, -1, -1 };
	records = waits_write(&list, waits->tracker.plan, waits->events.blocked_id);
	free(list.waits);
	free(list.notes);
	return records;
}

struct chunk *waits_take(struct waits *waits, uint64_t since_ns, int32_t stuck_tid,
			 struct snapshot *snapshot)
{
	struct chunk *chunk = NULL;
	struct bytes records;

	if (!waits)
		return NULL;
	pthread_mutex_lock(&waits->lock);
	records = write_records(waits, since_ns);
	wait_events_describe(&waits->events, snapshot);
	if (stuck_tid && records.size) {
		/* The areas must be drained meanwhile. Only this thread uses STREAM_OFFSET. */
		pthread_mutex_unlock(&waits->lock);
		running_sample_take(waits->tracker.plan, stuck_tid, snapshot, &records);
		pthread_mutex_lock(&waits->lock);
	}
	if (records.size) {
		chunk = ARRAY_ADD(snapshot->chunks, snapshot->chunk_count);
		*chunk = (struct chunk){ .kind = CHUNK_SIDEBAND,
					 .idx = WAITS_IDX,
					 .stream_offset = waits->stream_offset,
					 .restart = true,
					 .cpu = -1,
					 .tid = -1,
					 .time_ns = snapshot->summary.time_ns,
					 .bytes = extent_adopt(records.data, records.size) };
		waits->stream_offset += records.size;
	}
	pthread_mutex_unlock(&waits->lock);
	return chunk;
}
