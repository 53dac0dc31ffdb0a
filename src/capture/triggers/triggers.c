/* The trigger thread, and the triggers that need no probes: every:, crash and exit. */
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

struct trigger *triggers_find(const struct triggers *triggers, uint32_t id)
{
	for (uint32_t i = 0; i < triggers->count; i++)
		if (triggers->list[i]->status.id == id)
			return triggers->list[i];
	return NULL;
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
		struct trigger *trigger = triggers_find(triggers, firing.trigger);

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
			 !triggers_find(triggers, status->id)->sites.found.was_present)
			warning(&triggers->setup.listener, "%s never found its function",
				status->spec);
		else if (status->suppressed)
			notice(&triggers->setup.listener,
			       "%s: %" PRIu64 " fired, %" PRIu64 " suppressed", status->spec,
			       status->fired, status->suppressed);
	}
}

/* A process may have hit a probe since the last drain, and only the hits of members count. */
static void prune_members(struct triggers *triggers)
{
	struct ids ended = members_ended(&triggers->members);
	bool more;

	if (ended.count)
		triggers_process_hits(triggers, &more);
	members_prune(&triggers->members, &ended);
	ids_free(&ended);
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
		busy = triggers_process_hits(triggers, &more);
		next_ns = triggers_check_open_intervals(triggers, read_ns);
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
			prune_members(triggers);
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
	trigger = triggers_find(triggers, firing->trigger);
	if (trigger)
		recent_calls_save(&trigger->recent, firing->callee,
				  snapshot->summary.time_ns - firing->time_ns, snapshot);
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
