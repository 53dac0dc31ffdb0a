/* Passes the probes' hits to their triggers, which time the calls and fire. */
#include "capture/triggers/trigger_set.h"

#define SHORTEST_READ_INTERVAL_NS NS_PER_MS
#define LONGEST_READ_INTERVAL_NS (100 * NS_PER_MS)

void triggers_count_call(struct triggers *triggers, struct trigger *trigger,
			 struct normal_call call, uint64_t callee)
{
	uint64_t call_ns = call.to_ns - call.from_ns;

	pthread_mutex_lock(&triggers->lock);
	trigger->status.hits++;
	trigger->status.durations[duration_bucket(call_ns)]++;
	trigger->status.longest_ns = max_u64(trigger->status.longest_ns, call_ns);
	if (call_ns <= trigger->spec.amount)
		recent_calls_add(&trigger->recent, call, callee);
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

static void end_call(struct triggers *triggers, struct trigger *trigger, const struct hit *hit,
		     uint64_t call_ns)
{
	const struct trigger_spec *spec = &trigger->spec;
	bool moved = triggers->calls.ended->entry.tid != hit->tid;
	struct firing firing;
	char what[sizeof(firing.detail)];

	triggers_count_call(
		triggers, trigger,
		(struct normal_call){ moved ? -1 : hit->tid, hit->time_ns - call_ns, hit->time_ns },
		0);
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
	struct trigger *trigger = triggers_find(triggers, hit->trigger);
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

/*
 * A wakeup is recorded in the waker, which may be any thread, and is charged with the next switch.
 */
static void process_kernel_hit(struct triggers *triggers, const struct hit *hit,
			       uint64_t weight_ppm)
{
	struct trigger *trigger = triggers_find(triggers, hit->trigger);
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

bool triggers_process_hits(struct triggers *triggers, bool *more)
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

uint64_t triggers_check_open_intervals(struct triggers *triggers, uint64_t read_ns)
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
