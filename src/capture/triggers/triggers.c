/* The trigger thread, and the conditions on which each kind of trigger fires. */
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/thread.h"
#include "capture/triggers/exit_watch.h"
#include "capture/triggers/trigger_set.h"

/* Hits are read in batches this far apart, or a busy function would keep this thread spinning. */
#define BATCH_INTERVAL_NS (200 * NS_PER_US)
#define PRUNE_INTERVAL_NS NS_PER_S
#define SHORTEST_READ_INTERVAL_NS NS_PER_MS
#define LONGEST_READ_INTERVAL_NS (100 * NS_PER_MS)

enum {
	MAX_COMMANDS = 64,
	EXIT_WAIT_MS = 500,
};

bool triggers_fire(struct triggers *triggers, struct trigger *trigger, struct firing *firing)
{
	bool fired;

	firing->trigger = trigger->status.id;
	firing->kind = trigger->spec.kind;
	fired = gate_submit(&triggers->setup.gate, firing);
	++*(fired ? &trigger->status.fired : &trigger->status.suppressed);
	return fired;
}

void triggers_count_call(struct triggers *triggers, struct trigger *trigger,
			 struct normal_call call)
{
	uint64_t call_ns = call.to_ns - call.from_ns;

	pthread_mutex_lock(&triggers->lock);
	trigger->status.hits++;
	trigger->status.durations[duration_bucket(call_ns)]++;
	trigger->status.longest_ns = max_u64(trigger->status.longest_ns, call_ns);
	if (call_ns <= trigger->spec.amount)
		recent_calls_add(&trigger->recent, call);
	pthread_mutex_unlock(&triggers->lock);
}

void triggers_fire_slow(struct triggers *triggers, struct trigger *trigger, const char *what,
			struct firing *firing)
{
	text_format(firing->detail, sizeof(firing->detail), "%.120s took %s", what,
		    format_duration(firing->call_ns).text);
	pthread_mutex_lock(&triggers->lock);
	triggers_fire(triggers, trigger, firing);
	pthread_mutex_unlock(&triggers->lock);
}

/*
 * Reading twice in each threshold finds every slow interval while it is still open. Its end is
 * then noticed within a sixteenth of its length, which the buffers must hold anyway.
 */
uint64_t triggers_read_interval(uint64_t threshold_ns, uint64_t age_ns)
{
	uint64_t wait_ns = max_u64(sub_sat(threshold_ns, age_ns), age_ns / 16);

	return max_u64(min_u64(wait_ns, min_u64(threshold_ns / 2, LONGEST_READ_INTERVAL_NS)),
		       SHORTEST_READ_INTERVAL_NS);
}

/* The lock must be held. */
static void process_ended(struct triggers *triggers, int32_t pid, int status)
{
	bool crashed = status == EXIT_STATUS_UNKNOWN || WIFSIGNALED(status);
	struct trigger *chosen = NULL;
	struct firing firing = firing_now();

	for (uint32_t i = 0; i < triggers->count; i++) {
		enum trigger_kind kind = triggers->list[i]->spec.kind;

		if ((kind == TRIGGER_CRASH && crashed) || (kind == TRIGGER_EXIT && !chosen))
			chosen = triggers->list[i];
	}
	if (!chosen)
		return;
	if (status == EXIT_STATUS_UNKNOWN)
		text_format(firing.detail, sizeof(firing.detail),
			    "pid %d ended with an unknown status", pid);
	else if (crashed)
		text_format(firing.detail, sizeof(firing.detail), "pid %d died of SIG%s", pid,
			    sigabbrev_np(WTERMSIG(status)) ? sigabbrev_np(WTERMSIG(status)) : "RT");
	else
		text_format(firing.detail, sizeof(firing.detail), "pid %d exited with %d", pid,
			    WEXITSTATUS(status));
	chosen->status.hits++;
	triggers_fire(triggers, chosen, &firing);
}

/* Returns NULL if the trigger has been removed. */
static struct trigger *trigger_of(const struct triggers *triggers, uint32_t id)
{
	for (uint32_t i = 0; i < triggers->count; i++)
		if (triggers->list[i]->status.id == id)
			return triggers->list[i];
	return NULL;
}

static void end_call(struct triggers *triggers, struct trigger *trigger, const struct hit *hit,
		     uint64_t call_ns)
{
	const struct trigger_spec *spec = &trigger->spec;
	bool moved = triggers->calls.ended->entry.tid != hit->tid;
	struct firing firing;
	char what[sizeof(firing.detail)];

	triggers_count_call(triggers, trigger,
			    (struct normal_call){ moved ? -1 : hit->tid, hit->time_ns - call_ns,
						  hit->time_ns });
	if (call_ns <= spec->amount)
		return;
	/* A call that returns just after its threshold, before it was looked at, fires only now. */
	if (spec->kind == TRIGGER_STUCK &&
	    !stuck_claim(trigger, &triggers->calls.ended->entry, hit->time_ns))
		return;
	firing = (struct firing){ .time_ns = hit->time_ns,
				  .call_ns = call_ns,
				  .tid = hit->tid,
				  .call = calls_details(&triggers->calls, hit) };
	text_format(what, sizeof(what), "%s%s%s", spec->name, spec->end.name[0] ? ".." : "",
		    spec->end.name);
	triggers_fire_slow(triggers, trigger, what, &firing);
}

/* Each hit stands for WEIGHT_PPM hits, since those whose records were lost cost time too. */
static void process_hit(struct triggers *triggers, const struct hit *hit, uint64_t weight_ppm)
{
	struct firing firing = { .time_ns = hit->time_ns, .call_ns = UNKNOWN, .tid = hit->tid };
	struct trigger *trigger = trigger_of(triggers, hit->trigger);
	uint64_t call_ns = 0;

	if (hit->role != ROLE_LOST && !members_include(&triggers->members, hit->pid, hit->tid))
		return;
	if (trigger)
		trigger->cost.new_ns += scale(hit->role == ROLE_ENTRY ? trigger->cost.hit.entry_ns
								      : trigger->cost.hit.other_ns,
					      weight_ppm, PPM);
	if (hit->per_task && !members_is_in_cgroup(&triggers->members, hit->tid))
		return;
	if (!calls_process_hit(&triggers->calls, hit, &call_ns) && hit->role != ROLE_MARK)
		return;
	if (!trigger || (hit->role != ROLE_MARK && hit->time_ns - call_ns < trigger->armed_ns))
		return;
	if (hit->role == ROLE_MARK) {
		text_format(firing.detail, sizeof(firing.detail),
			    trigger->spec.kind == TRIGGER_CALL ? "%s was called" : "%s",
			    trigger->spec.name);
		firing.call = calls_details(&triggers->calls, hit);
		pthread_mutex_lock(&triggers->lock);
		trigger->status.hits++;
		triggers_fire(triggers, trigger, &firing);
		pthread_mutex_unlock(&triggers->lock);
		return;
	}
	end_call(triggers, trigger, hit, call_ns);
}

/* A wakeup is recorded in the waker, which may be any thread, and is charged with the next switch.
 */
static void process_kernel_hit(struct triggers *triggers, const struct hit *hit,
			       uint64_t weight_ppm)
{
	struct trigger *trigger = trigger_of(triggers, hit->trigger);
	enum kernel_event event = hit->kernel.event;

	if (!trigger)
		return;
	if (event != KERNEL_WAKEUP) {
		if (!members_include(&triggers->members, hit->pid, hit->tid))
			return;
		trigger->cost.new_ns += scale(
			event == KERNEL_SYSCALL_COUNT
				? trigger->cost.syscall_ns * SYSCALLS_PER_COUNT
				: trigger->cost.hit.entry_ns * (event == KERNEL_BLOCKED ? 2 : 1),
			weight_ppm, PPM);
	}
	if (event != KERNEL_SYSCALL_COUNT)
		kernel_trigger_process_hit(triggers, trigger, hit);
}

/* Returns whether there were any hits that wake this thread. */
static bool process_hits(struct triggers *triggers, bool *more)
{
	uint64_t lost = triggers->probes.lost;
	size_t count;
	const struct hit *hits = probes_drain(&triggers->probes, &count, more);
	uint64_t weight_ppm = scale(count + triggers->probes.lost - lost, PPM, max_u64(count, 1));
	bool wakes = false;

	for (size_t k = 0; k < count; k++) {
		const struct hit *hit = &hits[k];

		if (hit->role == ROLE_KERNEL) {
			process_kernel_hit(triggers, hit, weight_ppm);
			continue;
		}
		for (uint32_t i = 0; hit->role == ROLE_LOST && i < triggers->count; i++)
			intervals_process_hit(&triggers->list[i]->intervals, hit);
		process_hit(triggers, hit, weight_ppm);
		wakes = true;
	}
	calls_read_strings(&triggers->calls, hits, count);
	if (!lost && triggers->probes.lost)
		warning(&triggers->setup.listener,
			"probes are hit faster than they can be read, so some calls are not timed");
	pthread_mutex_lock(&triggers->lock);
	for (uint32_t i = 0; i < triggers->count; i++)
		if (triggers->list[i]->sites.count ||
		    trigger_is_on_kernel(&triggers->list[i]->spec) ||
		    triggers->list[i]->spec.kind == TRIGGER_TRACEPOINT)
			triggers->list[i]->status.lost += triggers->probes.lost - lost;
	pthread_mutex_unlock(&triggers->lock);
	return wakes;
}

/* All hits before READ_NS have been processed. Returns when they must be read again. */
static uint64_t check_open_intervals(struct triggers *triggers, uint64_t read_ns)
{
	uint64_t next_ns = UNKNOWN;

	for (uint32_t i = 0; i < triggers->count; i++) {
		struct trigger *trigger = triggers->list[i];
		bool is_stuck = trigger->spec.kind == TRIGGER_STUCK;

		if ((!is_stuck && !trigger_is_on_kernel(&trigger->spec)) ||
		    trigger->status.state == TRIGGER_SPENT)
			continue;
		if (read_ns >= trigger->due_ns)
			trigger->due_ns = is_stuck ? stuck_check(triggers, trigger, read_ns)
						   : kernel_trigger_check(trigger, read_ns);
		next_ns = min_u64(next_ns, trigger->due_ns);
	}
	return next_ns;
}

/* Fires the every: triggers and delayed firings that are due. Returns when the next one is due. */
static uint64_t run_timers(struct triggers *triggers, uint64_t now_ns)
{
	uint64_t next_ns;

	pthread_mutex_lock(&triggers->lock);
	next_ns = gate_release(&triggers->setup.gate, now_ns);
	for (uint32_t i = 0; i < triggers->count; i++) {
		struct trigger *trigger = triggers->list[i];
		struct firing firing = firing_now();

		if (trigger->spec.kind != TRIGGER_EVERY)
			continue;
		if (now_ns >= trigger->due_ns) {
			text_copy(firing.detail, sizeof(firing.detail), trigger->spec.text);
			trigger->status.hits++;
			triggers_fire(triggers, trigger, &firing);
			trigger->due_ns +=
				round_up(now_ns - trigger->due_ns + 1, trigger->spec.amount);
		}
		next_ns = min_u64(next_ns, trigger->due_ns);
	}
	pthread_mutex_unlock(&triggers->lock);
	return next_ns;
}

static void check_exits(struct triggers *triggers, int timeout_ms)
{
	for (size_t i = 0; i < triggers->setup.target.pid_count; i++) {
		struct pollfd fd = { .fd = triggers->exit_watches[i], .events = POLLIN };
		int32_t pid = triggers->setup.target.pids[i];
		int status;

		if (fd.fd < 0 || poll(&fd, 1, timeout_ms) <= 0)
			continue;
		status = exit_watch_status(fd.fd, pid);
		file_close(&triggers->exit_watches[i]);
		pthread_mutex_lock(&triggers->lock);
		process_ended(triggers, pid, status);
		pthread_mutex_unlock(&triggers->lock);
	}
}

static bool dequeue(struct triggers *triggers, struct queue *queue, void *item)
{
	bool found;

	pthread_mutex_lock(&triggers->lock);
	found = queue_take(queue, item);
	pthread_mutex_unlock(&triggers->lock);
	return found;
}

static void wait_until(struct triggers *triggers, uint64_t time_ns)
{
	const struct probes *probes = &triggers->probes;
	size_t pid_count = triggers->setup.target.pid_count, count = 0;
	struct pollfd *fds = must_alloc(1 + probes->area_count + pid_count, sizeof(*fds));
	uint64_t wait_ns = min_u64(sub_sat(time_ns, clock_monotonic_ns()), NS_PER_S - 1);

	fds[count++] = (struct pollfd){ .fd = triggers->wakeup_fd, .events = POLLIN };
	for (size_t i = 0; i < probes->area_count; i++)
		fds[count++] = (struct pollfd){ .fd = probes->areas[i].fd, .events = POLLIN };
	for (size_t i = 0; i < pid_count; i++)
		fds[count++] = (struct pollfd){ .fd = triggers->exit_watches[i], .events = POLLIN };
	ppoll(fds, count, &(struct timespec){ .tv_nsec = (long)wait_ns }, NULL);
	free(fds);
}

/*
 * The recording is ending, so delayed firings fire now. Those that cannot be queued count as
 * suppressed.
 */
static void release_delayed(struct triggers *triggers)
{
	struct firing firing;

	pthread_mutex_lock(&triggers->lock);
	gate_release(&triggers->setup.gate, UNKNOWN);
	while (queue_take(&triggers->setup.gate.delayed, &firing)) {
		struct trigger *trigger = trigger_of(triggers, firing.trigger);

		if (trigger) {
			trigger->status.fired--;
			trigger->status.suppressed++;
		}
	}
	pthread_mutex_unlock(&triggers->lock);
}

/* After the recording ends, 'auxtop status' can no longer show this. */
static void report_missed(struct triggers *triggers)
{
	struct trigger_status all[MAX_TRIGGERS];
	const struct trigger_status *end = all + triggers_status(triggers, all);

	for (const struct trigger_status *status = all; status < end; status++) {
		if (status->disarmed_ns)
			notice(&triggers->setup.listener, "%s was disarmed for %s in all",
			       status->spec, format_duration(status->disarmed_ns).text);
		if (trigger_has_failed(status))
			warning(&triggers->setup.listener, "%s failed: %s", status->spec,
				status->reason);
		else if (trigger_is_waiting(status) &&
			 !trigger_of(triggers, status->id)->sites.found.was_present)
			warning(&triggers->setup.listener, "%s never found its function",
				status->spec);
		else if (status->suppressed)
			notice(&triggers->setup.listener,
			       "%s: %" PRIu64 " fired, %" PRIu64 " suppressed", status->spec,
			       status->fired, status->suppressed);
	}
}

static void *run(void *context)
{
	struct triggers *triggers = context;
	bool finishing = false, target_ended = false, more, busy;
	uint64_t prune_ns = 0;

	triggers_start_costs(triggers);
	while (!finishing) {
		struct mapping_record mapping;
		struct trigger_command command;
		uint64_t read_ns, next_ns;

		wakeup_fd_clear(triggers->wakeup_fd);
		pthread_mutex_lock(&triggers->lock);
		finishing = triggers->finishing;
		target_ended = triggers->target_ended;
		if (triggers->daemon)
			triggers->setup.target.child = triggers->daemon;
		pthread_mutex_unlock(&triggers->lock);
		check_exits(triggers, target_ended ? EXIT_WAIT_MS : 0);
		read_ns = clock_monotonic_ns();
		busy = process_hits(triggers, &more);
		next_ns = check_open_intervals(triggers, read_ns);
		next_ns = min_u64(next_ns, run_timers(triggers, clock_monotonic_ns()));
		next_ns = min_u64(next_ns, triggers_limit_costs(triggers, finishing));
		if (dequeue(triggers, &triggers->mappings, &mapping)) {
			triggers_scan_mapping(triggers, &mapping);
			free((char *)mapping.path);
			more = true;
		} else if (!finishing) {
			next_ns = min_u64(next_ns, triggers_review(triggers));
		}
		while (dequeue(triggers, &triggers->commands, &command)) {
			triggers_run_command(triggers, &command);
			more = true;
		}
		if (clock_monotonic_ns() >= prune_ns && !more) {
			prune_ns = clock_monotonic_ns() + PRUNE_INTERVAL_NS;
			members_prune(&triggers->members);
			for (uint32_t i = 0; i < triggers->count; i++)
				kernel_trigger_prune(triggers, triggers->list[i]);
			triggers_scan_joiners(triggers);
			probes_close_ended(&triggers->probes);
			more = true;
			if (probes_outdated(&triggers->probes))
				triggers_rearm(triggers);
		}
		if (busy)
			nanosleep(&(struct timespec){ .tv_nsec = BATCH_INTERVAL_NS }, NULL);
		if (!more && !finishing)
			wait_until(triggers, min_u64(next_ns, prune_ns));
	}
	release_delayed(triggers);
	report_missed(triggers);
	return NULL;
}

struct triggers *triggers_new(const struct triggers_setup *setup, bool reserve)
{
	struct triggers *triggers = must_alloc(1, sizeof(*triggers));
	const struct target *target = &triggers->setup.target;
	struct error ignored; /* adding a trigger will report the failure */

	triggers->setup = *setup;
	triggers->wakeup_fd = wakeup_fd_new();
	triggers->commands = QUEUE_OF(struct trigger_command);
	triggers->mappings = QUEUE_OF(struct mapping_record);
	/* -p and -t override -C. */
	if (target->has_cpus && !target->pid_count && !target->tid_count)
		triggers->probes.mark_cpus = &target->cpus;
	triggers->probes.cgroup = target->cgroup;
	triggers->exit_watches = must_alloc(target->pid_count, sizeof(*triggers->exit_watches));
	for (size_t i = 0; i < target->pid_count; i++)
		triggers->exit_watches[i] = exit_watch_open(target->pids[i]);
	pthread_mutex_init(&triggers->lock, NULL);
	members_init(&triggers->members, target);
	if (reserve)
		probes_start(&triggers->probes, &ignored);
	return triggers;
}

bool triggers_start(struct triggers *triggers, struct error *err)
{
	pthread_mutex_lock(&triggers->lock);
	gate_open(&triggers->setup.gate, clock_monotonic_ns());
	triggers->running = thread_start(&triggers->thread, "trigger", run, triggers, err);
	pthread_mutex_unlock(&triggers->lock);
	return triggers->running;
}

void triggers_submit(struct triggers *triggers, enum trigger_op kind, const char *text,
		     uint64_t ticket)
{
	struct trigger_command command = { kind, ticket, "" };
	struct error err;
	bool queued;

	text_copy(command.text, sizeof(command.text), text);
	pthread_mutex_lock(&triggers->lock);
	queued = !triggers->finishing && triggers->commands.count < MAX_COMMANDS;
	if (queued)
		queue_push(&triggers->commands, &command);
	pthread_mutex_unlock(&triggers->lock);
	wakeup_fd_signal(triggers->wakeup_fd);
	if (queued)
		return;
	error_set(&err, "the recording is ending, or too many trigger changes are pending");
	triggers->setup.answer(triggers->setup.context, ticket, NULL, &err);
}

void triggers_follow_daemon(struct triggers *triggers, int32_t pid)
{
	const struct target *target = &triggers->setup.target;

	if (!target->pid_count && !target->tid_count)
		members_add(&triggers->members, pid);
	pthread_mutex_lock(&triggers->lock);
	triggers->daemon = pid;
	pthread_mutex_unlock(&triggers->lock);
	wakeup_fd_signal(triggers->wakeup_fd);
}

void triggers_child_ended(struct triggers *triggers, int32_t pid, int status)
{
	pthread_mutex_lock(&triggers->lock);
	if (!triggers->finishing && !triggers->setup.target.pid_count)
		process_ended(triggers, pid, status);
	pthread_mutex_unlock(&triggers->lock);
}

uint32_t triggers_status(struct triggers *triggers, struct trigger_status out[MAX_TRIGGERS])
{
	uint32_t count = 0;

	pthread_mutex_lock(&triggers->lock);
	for (uint32_t i = 0; i < triggers->count; i++)
		if (triggers->list[i]->status.method[0])
			out[count++] = triggers->list[i]->status;
	pthread_mutex_unlock(&triggers->lock);
	return count;
}

void triggers_save_calls(struct triggers *triggers, const struct firing *firing,
			 struct snapshot *snapshot)
{
	const struct trigger *trigger;

	snapshot->call = firing->call;
	pthread_mutex_lock(&triggers->lock);
	trigger = trigger_of(triggers, firing->trigger);
	if (trigger)
		recent_calls_save(&trigger->recent, snapshot->summary.time_ns - firing->time_ns,
				  snapshot);
	pthread_mutex_unlock(&triggers->lock);
}

void triggers_finish(struct triggers *triggers, bool target_ended)
{
	bool running;

	pthread_mutex_lock(&triggers->lock);
	running = triggers->running && !triggers->finishing;
	triggers->finishing = true;
	triggers->target_ended = target_ended;
	pthread_mutex_unlock(&triggers->lock);
	wakeup_fd_signal(triggers->wakeup_fd);
	if (running)
		pthread_join(triggers->thread, NULL);
}

void triggers_free(struct triggers *triggers)
{
	struct mapping_record mapping;

	if (!triggers)
		return;
	triggers_finish(triggers, false);
	while (dequeue(triggers, &triggers->mappings, &mapping))
		free((char *)mapping.path);
	for (uint32_t i = 0; i < triggers->count; i++)
		trigger_free(triggers->list[i]);
	for (size_t i = 0; i < triggers->setup.target.pid_count; i++)
		file_close(&triggers->exit_watches[i]);
	probes_free(&triggers->probes);
	calls_free(&triggers->calls);
	members_free(&triggers->members);
	gate_free(&triggers->setup.gate);
	queue_free(&triggers->commands);
	queue_free(&triggers->mappings);
	file_close(&triggers->wakeup_fd);
	free(triggers->exit_watches);
	free(triggers);
}
