/* The triggers that need no symbol, because the kernel reports all that they time. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/syscalls.h"
#include "base/memory.h"
#include "base/pid_namespace.h"
#include "capture/plan/target_binaries.h"
#include "capture/plan/tracepoint.h"
#include "capture/triggers/trigger_set.h"

/* A shorter read is counted whatever its file is, since finding that out takes a system call. */
#define LONG_READ_NS NS_PER_MS

struct kernel_source {
	enum kernel_event event;
	const char *group; /* NULL for the records of context switches */
	const char *name;
	const char *field;
};

static const struct kernel_source syscall_sources[] = {
	{ KERNEL_SYSCALL_ENTRY, "raw_syscalls", "sys_enter", "id" },
	{ KERNEL_SYSCALL_EXIT, "raw_syscalls", "sys_exit", "id" },
	/* The kernel does not count the calls that a filter rejects, and they take time too. */
	{ KERNEL_SYSCALL_COUNT, "raw_syscalls", "sys_enter", "id" },
};

static const struct kernel_source scheduler_sources[] = {
	{ KERNEL_WAKEUP, "sched", "sched_wakeup", "pid" },
	{ KERNEL_WAKEUP, "sched", "sched_wakeup_new", "pid" },
	{ KERNEL_SWITCH_IN, NULL, NULL, NULL },
	/* This one is needed only in a PID namespace. */
	{ KERNEL_THREAD_ID, "sched", "sched_switch", "common_pid" },
};

static bool find_source(const struct kernel_source *source, struct event *event,
			struct kernel_probe *probe, struct error *err)
{
	probe->event = source->event;
	if (source->group)
		return tracepoint_find(event, source->group, source->name, err) &&
		       tracepoint_field_offset(event, source->field, &probe->offset, err);
	event->attr.attr.type = PERF_TYPE_SOFTWARE;
	event->attr.attr.config = PERF_COUNT_SW_DUMMY;
	event->attr.attr.context_switch = 1;
	return true;
}

/* Sets *TOO_MANY if the target has too many threads for PER_TASK. */
static bool open_source(struct triggers *triggers, const struct trigger *trigger,
			const struct kernel_source *source, bool per_task, bool *too_many,
			struct error *err)
{
	struct probe probe = { .trigger = trigger->status.id, .role = ROLE_KERNEL };
	char text[SYSCALL_FILTER_SIZE + sizeof(NOT_OUR_THREADS) + 8];
	const char *filter =
		trigger->syscalls && source->event != KERNEL_SYSCALL_COUNT ? text : NULL;
	struct event event = { 0 };

	if (!find_source(source, &event, &probe.kernel, err))
		return false;
	if (filter)
		text_format(text, sizeof(text), per_task ? "%s" : "(%s)&&" NOT_OUR_THREADS,
			    trigger->syscalls->filter);
	/*
	 * A wakeup happens in whatever thread or interrupt causes it. Not every kernel also passes
	 * it to the events of the woken thread, and none to those of its cgroup.
	 */
	probe.ignores_cgroup = source->event == KERNEL_WAKEUP;
	if (per_task && source->event != KERNEL_WAKEUP
		    ? triggers_probe_threads(triggers, event.attr, filter, probe)
		    : probes_add(&triggers->probes, event.attr, filter, NULL, probe))
		return true;
	*too_many = per_task && errno == EMFILE;
	error_set_errno(err, errno, "cannot open the kernel's tracepoints");
	return fail_remedy(err, "see 'auxtop doctor'");
}

static bool open_sources(struct triggers *triggers, const struct trigger *trigger, bool per_task,
			 struct error *err)
{
	const struct kernel_source *sources =
		trigger->syscalls ? syscall_sources : scheduler_sources;
	size_t count = trigger->syscalls
			       ? COUNT_OF(syscall_sources)
			       : COUNT_OF(scheduler_sources) - !trigger->intervals.in_namespace;
	bool too_many = false;

	for (size_t i = 0; i < count; i++) {
		if (open_source(triggers, trigger, &sources[i], per_task, &too_many, err))
			continue;
		probes_remove(&triggers->probes, trigger->status.id);
		return too_many && open_sources(triggers, trigger, false, err);
	}
	return true;
}

/* Call it while the trigger's own events are open: closing a tracepoint's last event is slow. */
static void measure_filter(struct trigger *trigger)
{
	struct filtered_event events[COUNT_OF(syscall_sources)] = { 0 };

	for (size_t i = 0; i < COUNT_OF(events); i++) {
		struct kernel_probe probe;
		struct event event = { 0 };
		struct error ignored;

		if (!find_source(&syscall_sources[i], &event, &probe, &ignored))
			return;
		events[i].attr = event.attr;
		if (probe.event != KERNEL_SYSCALL_COUNT)
			events[i].filter = trigger->syscalls->filter;
	}
	trigger->cost.syscall_ns = hit_cost_of_syscall(events, COUNT_OF(events));
}

/* Only the first thread that is left out is reported, since a pool has many. */
static void report_left_out(struct triggers *triggers, struct trigger *trigger, int32_t id,
			    bool is_go)
{
	char reason[LONGEST_REASON];

	if (trigger->status.reason[0])
		return;
	text_format(reason, sizeof(reason),
		    is_go ? "process %" PRId32 " is left out, because a Go program has no event "
			    "loop; name its handler with slow: or stuck:"
			  : "thread %" PRId32 " and others like it are left out while they poll "
			    "only now and then, as a pool's workers do; if it is an event loop, "
			    "record it with -t",
		    id);
	triggers_set_reason(triggers, trigger, reason);
	warning(&triggers->setup.listener, "%s: %s", trigger->spec.text, reason);
}

/* CMD may not have called exec yet. */
static void report_go_target(struct triggers *triggers, struct trigger *trigger)
{
	const struct target *target = &triggers->setup.target;
	struct ids pids = members_list(&triggers->members, false);

	for (size_t i = 0; !target->tid_count && i < pids.count; i++)
		if (process_is_go(pids.ids[i]) ||
		    (pids.ids[i] == target->child && target->command &&
		     command_is_go(target->command)))
			report_left_out(triggers, trigger, pids.ids[i], true);
	ids_free(&pids);
}

/*
 * Go's scheduler polls on whichever thread has nothing to run (findRunnable() in runtime/proc.go),
 * so the time between a thread's polls says nothing about the program.
 */
static bool is_no_loop(struct triggers *triggers, struct trigger *trigger, struct interval *turn,
		       const struct hit *hit)
{
	struct loop_history *loop = &turn->loop;

	if (trigger->spec.kind != TRIGGER_LOOP || triggers->setup.target.tid_count)
		return false;
	if (!loop->is_examined)
		loop->is_go = process_is_go(hit->pid);
	loop->is_examined = true;
	if (!loop->is_go &&
	    !intervals_is_between_jobs(&trigger->intervals, turn, hit, trigger->armed_ns))
		return false;
	report_left_out(triggers, trigger, loop->is_go ? hit->pid : hit->tid, loop->is_go);
	return true;
}

bool kernel_trigger_arm(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
	const struct trigger_spec *spec = &trigger->spec;

	if (spec->kind != TRIGGER_RUNQUEUE && !trigger->syscalls) {
		trigger->syscalls = must_alloc(1, sizeof(*trigger->syscalls));
		if (!syscall_set_init(trigger->syscalls, spec, NULL, err))
			return false;
	}
	intervals_clear(&trigger->intervals);
	trigger->intervals = (struct intervals){ spec->kind, spec->amount, trigger->syscalls,
						 .in_namespace = !in_root_pid_namespace() };
	if (!probes_start(&triggers->probes, err) ||
	    !triggers_measure_cost(triggers, trigger, KIND_TRACEPOINT, err))
		return false;
	if (open_sources(triggers, trigger, !triggers->members.system_wide, err)) {
		trigger->armed_ns = clock_monotonic_ns();
		if (trigger->syscalls && !trigger->cost.syscall_ns)
			measure_filter(trigger);
		if (spec->kind == TRIGGER_LOOP)
			report_go_target(triggers, trigger);
		return true;
	}
	if (!geteuid())
		return false;
	error_set(err, "this trigger needs root, because it uses the kernel's tracepoints");
	return fail_remedy(err, "run with sudo, or name a function with slow: or stuck:");
}

/*
 * Files of /proc and tracefs that wait for data, such as kmsg and trace_pipe, have no size.
 * AT_STATX_DONT_SYNC keeps this thread from waiting for the file server that the target waits for.
 */
static bool is_on_storage(int32_t tid, uint64_t fd)
{
	struct statx status;
	char path[64];

	text_format(path, sizeof(path), "/proc/%" PRId32 "/fd/%" PRIu32, tid, (uint32_t)fd);
	return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE, &status) == 0 &&
	       (S_ISBLK(status.stx_mode) || (S_ISREG(status.stx_mode) && status.stx_size));
}

/* It is best called while the read lasts, because the file may be closed right afterwards. */
static bool waits_for_work(struct interval *interval, uint64_t threshold_ns, uint64_t now_ns)
{
	if (!interval->on_any_file ||
	    sub_sat(now_ns, interval->from_ns) <= min_u64(LONG_READ_NS, threshold_ns))
		return false;
	interval->on_any_file = false;
	return !is_on_storage(interval->tid, interval->call.arguments[0]);
}

/* With whole CPUs traced, this would be an auxtop command such as 'status', or another recorder. */
static bool is_auxtop(const struct hit *hit)
{
	char name[PROC_NAME_SIZE];

	return !hit->per_task && proc_name(hit->tid, name) && text_starts(name, "auxtop");
}

/* A slow system call is compared only with other calls of the same number. */
static uint64_t callee_of(const struct trigger *trigger, const struct interval *interval)
{
	return trigger->spec.kind == TRIGGER_SYSCALL
		       ? (uint64_t)interval->call.number << 1 | interval->call.compat
		       : 0;
}

static void fire(struct triggers *triggers, struct trigger *trigger,
		 const struct interval *interval, const struct hit *hit)
{
	struct firing firing = { .time_ns = hit->time_ns,
				 .call_ns = hit->time_ns - interval->from_ns,
				 .tid = hit->tid,
				 .callee = callee_of(trigger, interval) };
	struct syscall_name name = { .text = "loop turn" };

	if (trigger->spec.kind == TRIGGER_RUNQUEUE) {
		text_copy(name.text, sizeof(name.text), "wait for a CPU");
	} else if (trigger->spec.kind == TRIGGER_SYSCALL) {
		struct argument_values *arguments = &firing.call.arguments;

		name = syscall_name(NULL, interval->call.compat, interval->call.number);
		arguments->source = ARGUMENTS_SYSCALL;
		arguments->count = SYSCALL_ARGUMENTS;
		memcpy(arguments->values, interval->call.arguments,
		       sizeof(interval->call.arguments));
	}
	triggers_fire_slow(triggers, trigger, name.text, &firing);
}

/* A CPU that has just come online has no probes yet, so what a thread did there was not seen. */
static bool may_have_missed_hits(struct triggers *triggers, uint64_t time_ns)
{
	if (time_ns > triggers->cpus_checked_ns) {
		triggers->cpus_checked_ns = clock_monotonic_ns();
		triggers->has_new_cpu = probes_outdated(&triggers->probes);
	}
	return triggers->has_new_cpu;
}

void kernel_trigger_process_hit(struct triggers *triggers, struct trigger *trigger,
				const struct hit *hit)
{
	const struct cpus *cpus = triggers->probes.mark_cpus;
	struct interval *interval = intervals_process_hit(&trigger->intervals, hit);
	uint64_t threshold_ns = trigger->spec.amount;
	bool is_slow;

	if (!interval || interval->from_ns < trigger->armed_ns ||
	    (cpus && !cpus_has(cpus, hit->kernel.cpu)) ||
	    waits_for_work(interval, threshold_ns, hit->time_ns) ||
	    is_no_loop(triggers, trigger, interval, hit))
		return;
	is_slow = hit->time_ns - interval->from_ns > threshold_ns;
	if (is_slow && (is_auxtop(hit) || may_have_missed_hits(triggers, hit->time_ns)))
		return;
	triggers_count_call(triggers, trigger,
			    (struct normal_call){ hit->tid, interval->from_ns, hit->time_ns },
			    callee_of(trigger, interval));
	if (is_slow)
		fire(triggers, trigger, interval, hit);
}

uint64_t kernel_trigger_check(struct trigger *trigger, uint64_t now_ns)
{
	uint64_t threshold_ns = trigger->spec.amount;
	uint64_t wait_ns = triggers_read_interval(threshold_ns, 0);
	struct interval *interval;

	for (size_t at = 0; (interval = map_next(&trigger->intervals.threads, &at));) {
		if (!interval->in_target || interval->state == INTERVAL_CLOSED)
			continue;
		if (waits_for_work(interval, threshold_ns, now_ns))
			interval->state = INTERVAL_CLOSED;
		else
			wait_ns = min_u64(
				wait_ns, triggers_read_interval(
						 threshold_ns, sub_sat(now_ns, interval->from_ns)));
	}
	return now_ns + wait_ns;
}

/* The ID of a thread that has ended is used again, and one outside the cgroup reports nothing. */
static bool is_still_followed(void *members, const struct interval *interval)
{
	return sched_getscheduler(interval->tid) >= 0 &&
	       (!interval->in_target || interval->state == INTERVAL_CLOSED ||
		members_is_in_cgroup(members, interval->tid));
}

void kernel_trigger_prune(struct triggers *triggers, struct trigger *trigger)
{
	intervals_prune(&trigger->intervals, is_still_followed, &triggers->members);
}
