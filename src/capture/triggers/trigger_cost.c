/*
 * Estimates what the probes cost the target, keeps that within --probe-budget, and removes the
 * probes that can no longer fire.
 *
 * A cost is a share of the target's time. That is the CPU time of its processes, but at least the
 * elapsed time: a few hits in a program that is mostly idle delay nobody.
 */
#include <inttypes.h>
#include <time.h>

#include "capture/triggers/trigger_set.h"

#define WINDOW_NS NS_PER_S
#define SHORTEST_WINDOW_NS (100 * NS_PER_MS)
/* A trigger can save up this much time's budget, and is armed again once it has a part of that. */
#define SAVING_NS NS_PER_S
#define REARM_NS (250 * NS_PER_MS)

static bool is_probing(const struct trigger *trigger)
{
	return trigger_uses_probes(&trigger->spec) && trigger->status.state != TRIGGER_SPENT;
}

bool triggers_measure_cost(struct triggers *triggers, struct trigger *trigger, enum probe_kind kind,
			   struct error *err)
{
	struct hit_cost *cost = &triggers->costs.hits[kind];

	if (!cost->other_ns)
		*cost = hit_cost_measure(kind);
	trigger->cost.hit = *cost;
	if (cost->other_ns || !triggers->setup.gate.policy.budget_ppm)
		return true;
	trigger->sites.needs_uprobes = kind == KIND_BREAKPOINT;
	error_set(err, "the cost of a %s cannot be measured here",
		  kind == KIND_BREAKPOINT ? "hardware breakpoint" : "probe");
	return fail_remedy(err, "leave out --probe-budget");
}

/* The calls that are open will not be timed. */
static void disarm(struct triggers *triggers, struct trigger *trigger)
{
	trigger->armed_ns = UNKNOWN;
	probes_enable(&triggers->probes, trigger->status.id, false);
	/*
	 * A disabled uprobe still traps: only closing it restores the code (uprobe_perf_close()).
	 */
	if (trigger->site_context.uprobes)
		probes_remove(&triggers->probes, trigger->status.id);
}

void triggers_keep_disarmed(struct triggers *triggers, struct trigger *trigger)
{
	if (trigger->status.state == TRIGGER_DISARMED)
		disarm(triggers, trigger);
}

static void disarm_for_budget(struct triggers *triggers, struct trigger *trigger, uint64_t now_ns)
{
	struct trigger_cost *cost = &trigger->cost;

	disarm(triggers, trigger);
	/* Closing uprobes is slow, and the target goes on hitting them meanwhile. */
	if (trigger->site_context.uprobes)
		cost->new_ns += scale(clock_monotonic_ns() - now_ns, cost->burst_ns,
				      max_u64(now_ns - cost->burst_start_ns, cost->burst_ns));
	triggers_set_state(triggers, trigger, TRIGGER_DISARMED);
	if (!trigger->status.disarmed_ns)
		warning(&triggers->setup.listener,
			"%s is disarmed part of the time to keep within --probe-budget, and misses "
			"what happens then",
			trigger->spec.text);
}

static bool rearm(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
	if (trigger->site_context.uprobes && !sites_reopen_uprobes(&trigger->sites, err))
		return false;
	probes_enable(&triggers->probes, trigger->status.id, true);
	trigger->armed_ns = trigger->cost.burst_start_ns = clock_monotonic_ns();
	trigger->cost.burst_ns = 0;
	triggers_set_state(triggers, trigger, TRIGGER_ARMED);
	return true;
}

/*
 * A token bucket: the trigger earns SHARE_PPM of the elapsed time, and pays for its hits. Returns
 * when to call it again.
 */
static uint64_t keep_budget(struct triggers *triggers, struct trigger *trigger, uint64_t share_ppm,
			    uint64_t now_ns)
{
	struct trigger_cost *cost = &trigger->cost;
	struct error err;
	uint64_t limit_ns = scale(SAVING_NS, share_ppm, PPM);
	uint64_t rearm_ns = scale(SAVING_NS - REARM_NS, share_ppm, PPM);

	if (trigger->status.state == TRIGGER_ARMED && cost->debt_ns > limit_ns)
		disarm_for_budget(triggers, trigger, now_ns);
	else if (trigger->status.state == TRIGGER_DISARMED && cost->debt_ns <= rearm_ns &&
		 !rearm(triggers, trigger, &err))
		triggers_mark_failed(triggers, trigger, &err);
	if (trigger->status.state != TRIGGER_DISARMED)
		return UNKNOWN;
	return now_ns + scale(sub_sat(cost->debt_ns, rearm_ns), PPM, share_ppm) + NS_PER_MS;
}

/* Adds the new hits to the totals, and takes what the trigger has earned off its debt. */
static void account(struct triggers *triggers, struct trigger *trigger, uint64_t share_ppm,
		    uint64_t now_ns)
{
	struct trigger_cost *cost = &trigger->cost;
	uint64_t elapsed_ns = now_ns - triggers->costs.accounted_ns;

	cost->debt_ns = sub_sat(cost->debt_ns + cost->new_ns, scale(elapsed_ns, share_ppm, PPM));
	cost->burst_ns += cost->new_ns;
	if (!cost->debt_ns) {
		cost->burst_start_ns = now_ns;
		cost->burst_ns = 0;
	}
	cost->window_ns += cost->new_ns;
	pthread_mutex_lock(&triggers->lock);
	if (cost->hit.other_ns)
		trigger->status.cost_ns = (cost->total_ns += cost->new_ns);
	if (trigger->status.state == TRIGGER_DISARMED)
		trigger->status.disarmed_ns += elapsed_ns;
	pthread_mutex_unlock(&triggers->lock);
	cost->new_ns = 0;
}

/* Returns the CPU time of the target's living processes. Sets *ALIVE if it has any. */
static uint64_t target_cpu_ns(struct triggers *triggers, bool *alive)
{
	struct ids pids = members_list(&triggers->members, false);
	uint64_t total_ns = 0;

	for (size_t i = 0; i < pids.count; i++) {
		struct timespec used;
		clockid_t clock;

		if (clock_getcpuclockid(pids.ids[i], &clock) == 0 &&
		    clock_gettime(clock, &used) == 0)
			total_ns += (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
	}
	*alive = pids.count || triggers->members.system_wide;
	ids_free(&pids);
	return total_ns;
}

static void warn_of_cost(struct triggers *triggers, struct trigger *costliest, uint64_t total_ppm)
{
	uint64_t percent = scale(min_u64(total_ppm, PPM), 100, PPM);

	if (total_ppm <= COSTLY_PPM || triggers->setup.gate.policy.budget_ppm ||
	    costliest->cost.warned)
		return;
	costliest->cost.warned = true;
	if (trigger_is_on_kernel(&costliest->spec))
		warning(&triggers->setup.listener,
			"probes take about %" PRIu64
			"%% of the target's time, because %s slows each "
			"%s; choose another trigger, or give --probe-budget 5%%",
			percent, costliest->spec.text,
			costliest->syscalls ? "system call" : "context switch");
	else
		warning(&triggers->setup.listener,
			"probes take about %" PRIu64
			"%% of the target's time, at %s for each hit of %s; "
			"choose something that runs less often, or give --probe-budget 5%%",
			percent, format_duration(costliest->cost.hit.other_ns).text,
			costliest->spec.text);
}

static void end_window(struct triggers *triggers, uint64_t now_ns)
{
	struct costs *costs = &triggers->costs;
	bool alive;
	uint64_t cpu_ns = target_cpu_ns(triggers, &alive), total_ppm = 0;
	uint64_t elapsed_ns = max_u64(now_ns - costs->window_start_ns, 1);
	/* A process that is new to the list brings all the CPU time that it has ever used. */
	uint64_t time_ns = max_u64(elapsed_ns, min_u64(sub_sat(cpu_ns, costs->target_cpu_ns),
						       elapsed_ns * triggers->probes.area_count));
	struct trigger *costliest = NULL;

	pthread_mutex_lock(&triggers->lock);
	for (uint32_t i = 0; i < triggers->count; i++) {
		struct trigger *trigger = triggers->list[i];

		if (!trigger->cost.hit.other_ns)
			continue;
		trigger->status.cost_ppm =
			min_u64(scale(trigger->cost.window_ns, PPM, time_ns), PPM);
		trigger->cost.window_ns = 0;
		if (!is_probing(trigger))
			continue;
		total_ppm += trigger->status.cost_ppm;
		if (!costliest || trigger->status.cost_ppm > costliest->status.cost_ppm)
			costliest = trigger;
	}
	pthread_mutex_unlock(&triggers->lock);
	if (costliest)
		warn_of_cost(triggers, costliest, total_ppm);
	costs->busy_cpus_ppm = scale(time_ns, PPM, elapsed_ns);
	costs->empty_windows = alive ? 0 : costs->empty_windows + 1;
	costs->target_cpu_ns = cpu_ns;
	costs->window_start_ns = now_ns;
}

/* Returns why no trigger can fire again, or NULL. */
static const char *spent_reason(struct triggers *triggers)
{
	bool limit_reached;

	pthread_mutex_lock(&triggers->lock);
	limit_reached = gate_is_spent(&triggers->setup.gate);
	pthread_mutex_unlock(&triggers->lock);
	if (limit_reached)
		return "--max-firings is reached";
	/*
	 * One empty window is not enough: capture may be about to report the last process's child.
	 */
	return triggers->costs.empty_windows > 1 ? "the target has ended" : NULL;
}

static void remove_spent(struct triggers *triggers)
{
	const char *reason = spent_reason(triggers);

	for (uint32_t i = 0; reason && i < triggers->count; i++) {
		struct trigger *trigger = triggers->list[i];

		if (!is_probing(trigger))
			continue;
		disarm(triggers, trigger);
		probes_remove(&triggers->probes, trigger->status.id);
		triggers_set_state(triggers, trigger, TRIGGER_SPENT);
		notice(&triggers->setup.listener, "removed the probes of %s, because %s",
		       trigger->spec.text, reason);
	}
}

void triggers_start_costs(struct triggers *triggers)
{
	struct costs *costs = &triggers->costs;
	bool alive;

	costs->accounted_ns = costs->window_start_ns = clock_monotonic_ns();
	costs->target_cpu_ns = target_cpu_ns(triggers, &alive);
	costs->busy_cpus_ppm = PPM;
}

uint64_t triggers_limit_costs(struct triggers *triggers, bool finishing)
{
	struct costs *costs = &triggers->costs;
	uint64_t budget_ppm = triggers->setup.gate.policy.budget_ppm, probing = 0, share_ppm;
	uint64_t now_ns = clock_monotonic_ns(), next_ns = UNKNOWN;

	for (uint32_t i = 0; i < triggers->count; i++)
		probing += is_probing(triggers->list[i]);
	/* Equal shares keep a busy trigger from disarming a rare one. */
	share_ppm = max_u64(scale(budget_ppm, costs->busy_cpus_ppm, PPM * max_u64(probing, 1)), 1);
	for (uint32_t i = 0; i < triggers->count; i++)
		account(triggers, triggers->list[i], share_ppm, now_ns);
	costs->accounted_ns = now_ns;
	if (now_ns - costs->window_start_ns >= (finishing ? SHORTEST_WINDOW_NS : WINDOW_NS))
		end_window(triggers, now_ns);
	if (finishing)
		return UNKNOWN;
	remove_spent(triggers);
	for (uint32_t i = 0; budget_ppm && i < triggers->count; i++)
		next_ns = min_u64(next_ns,
				  keep_budget(triggers, triggers->list[i], share_ppm, now_ns));
	return min_u64(next_ns, costs->window_start_ns + WINDOW_NS);
}
