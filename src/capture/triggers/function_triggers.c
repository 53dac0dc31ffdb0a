/*
 * Arms the triggers on functions and USDT probes: chooses between breakpoints and uprobes, and
 * searches again as the target maps new code.
 */
#include <string.h>
#include <sys/mman.h>

#include "capture/triggers/trigger_set.h"

#define MISSES_FIRST_CALLS                                                                         \
	"the target keeps starting programs or loading libraries that have this function, and "    \
	"breakpoints miss the first calls in each; --probe uprobe would not, but see "             \
	"auxtop-impact(7)"

enum {
	MAX_ANNOUNCEMENTS = 8, /* for each trigger; after that, only the status changes */
};

/* Whether every point of the trigger has an @OBJECT. */
static bool names_objects(const struct trigger *trigger)
{
	return trigger->spec.place[0] && (!trigger->sites.end || trigger->spec.end.place[0]);
}

/* Returns the point that the status is about: the first, unless only the second has a problem. */
static const struct sites *shown_sites(const struct trigger *trigger)
{
	const struct sites *first = &trigger->sites, *end = first->end;

	return end && first->method && (!end->method || end->found.absent) ? end : first;
}

/* Shows in the status what the search has found, and announces a change. */
static void publish_sites(struct triggers *triggers, struct trigger *trigger)
{
	const struct sites *sites = shown_sites(trigger);
	const struct found_sites *found = &sites->found;
	bool was_waiting = trigger_is_waiting(&trigger->status);
	bool misses = trigger->armed_late > 1 && !trigger->site_context.uprobes;
	bool waiting = !sites->method || (found->absent && found->was_present && !misses);
	char reason[LONGEST_REASON];

	triggers_keep_disarmed(triggers, trigger);
	found_reason(found, sites->spec->name, reason);
	if (misses && (!reason[0] || found->absent))
		text_copy(reason, sizeof(reason), MISSES_FIRST_CALLS);
	if (was_waiting && !waiting && found->count && trigger->announcements++ < MAX_ANNOUNCEMENTS)
		notice(&triggers->setup.listener, "found %s in %s", sites->spec->name,
		       found->all[found->count - 1].name);
	if (reason[0] && strcmp(reason, trigger->status.reason) != 0 &&
	    trigger->announcements++ < MAX_ANNOUNCEMENTS)
		warning(&triggers->setup.listener, "%s: %s", trigger->spec.text, reason);
	triggers_set_reason(triggers, trigger, reason);
	triggers_set_method(triggers, trigger, waiting ? METHOD_WAITING : sites->method);
}

static bool place_probes(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
	struct ids pids = members_list(&triggers->members, names_objects(trigger));
	enum probe_kind kind = trigger->site_context.uprobes ? KIND_UPROBE : KIND_BREAKPOINT;
	bool armed = triggers_measure_cost(triggers, trigger, kind, err) &&
		     sites_arm(&trigger->sites, &pids, err);

	if (trigger->site_context.string_number)
		trigger->cost.hit.entry_ns = trigger->cost.hit.other_ns;
	/* Threads get their breakpoints one by one, and a goroutine can move between them. */
	trigger->armed_ns = clock_monotonic_ns();
	ids_free(&pids);
	return armed;
}

/*
 * Replaces the trigger's breakpoints with uprobes. ERR has the reason, and gets any new failure.
 * LATE, unless it is NULL, is a mapping with the function, whose process may have gone.
 */
static bool switch_to_uprobes(struct triggers *triggers, struct trigger *trigger,
			      const struct mapping_record *late, struct error *err)
{
	struct error reason = *err;

	probes_remove(&triggers->probes, trigger->status.id);
	sites_reset(&trigger->sites);
	trigger->site_context.uprobes = true;
	trigger->site_context.may_use_uprobes = false;
	if ((late && !sites_scan_mapping(&trigger->sites, late, err)) ||
	    !place_probes(triggers, trigger, err))
		return false;
	pthread_mutex_lock(&triggers->lock);
	text_copy(trigger->status.fallback, sizeof(trigger->status.fallback), reason.cause);
	pthread_mutex_unlock(&triggers->lock);
	warning(&triggers->setup.listener, "%s uses uprobes, because %s", trigger->spec.text,
		reason.cause);
	if (!triggers->explained_uprobes)
		warning(&triggers->setup.listener, UPROBES_WARNING);
	triggers->explained_uprobes = true;
	return true;
}

static bool may_switch_to_uprobes(const struct trigger *trigger)
{
	return trigger->sites.needs_uprobes && trigger->site_context.may_use_uprobes;
}

static bool choose_probes(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
	const struct trigger_policy *policy = &triggers->setup.gate.policy;
	bool allowed = policy->probe != PROBE_BREAKPOINT && sites_can_use_uprobes();

	if (policy->probe == PROBE_UPROBE && !allowed) {
		error_set(err, "uprobes need root, and a kernel that has them");
		return fail_remedy(err, "run with sudo, or leave out --probe uprobe");
	}
	trigger->site_context =
		(struct site_context){ .probes = &triggers->probes,
				       .listener = &triggers->setup.listener,
				       .members = &triggers->members,
				       .string_number = (uint32_t)policy->string_number,
				       .return_probes = policy->return_probes,
				       .uprobes = policy->probe == PROBE_UPROBE,
				       .may_use_uprobes = policy->probe == PROBE_AUTO && allowed };
	return true;
}

bool function_trigger_arm(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
	bool system_wide = triggers->members.system_wide, armed;
	bool in_cgroup = triggers->setup.target.cgroup != NULL;

	if (system_wide && !in_cgroup && !triggers->setup.target.child && !names_objects(trigger)) {
		error_set_usage(err,
				"the function's file must be named when whole CPUs are traced");
		if (trigger->sites.end)
			return fail_remedy(err, "add @OBJECT to each of the two points");
		return fail_remedy(err, "add @OBJECT, as in %s@/usr/bin/server",
				   trigger->spec.text);
	}
	if (!probes_start(&triggers->probes, err) ||
	    (!trigger->site_context.probes && !choose_probes(triggers, trigger, err)))
		return false;
	if ((in_cgroup || (system_wide && names_objects(trigger))) &&
	    trigger->site_context.may_use_uprobes) {
		error_set(err, in_cgroup ? "any process may join the cgroup"
					 : "every process counts when whole CPUs are traced");
		armed = switch_to_uprobes(triggers, trigger, NULL, err);
	} else {
		armed = place_probes(triggers, trigger, err) ||
			(may_switch_to_uprobes(trigger) &&
			 switch_to_uprobes(triggers, trigger, NULL, err));
	}
	if (armed)
		publish_sites(triggers, trigger);
	return armed;
}

/*
 * Breakpoints reach new code only some milliseconds after it is mapped. That is no reason to fall
 * back to uprobes, which can kill the target, but the user is told once it happens repeatedly.
 */
static bool scan_for_trigger(struct triggers *triggers, struct trigger *trigger,
			     const struct mapping_record *mapping, struct error *err)
{
	size_t earlier = trigger->sites.count;

	if (!sites_scan_mapping(&trigger->sites, mapping, err))
		return may_switch_to_uprobes(trigger) &&
		       switch_to_uprobes(triggers, trigger, mapping, err);
	if (trigger->sites.count != earlier && mapping->pid != trigger->late_pid) {
		trigger->late_pid = mapping->pid;
		trigger->armed_late++;
	}
	return true;
}

static bool is_searching(const struct trigger *trigger)
{
	return trigger_is_on_function(&trigger->spec) && trigger->status.state != TRIGGER_SPENT;
}

/* In a file that was overwritten, a uprobe could be inside an instruction of the new code. */
static bool rearm_if_stale(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
	if (!found_is_stale(&trigger->sites.found) && !found_is_stale(&trigger->end_sites.found))
		return true;
	probes_remove(&triggers->probes, trigger->status.id);
	sites_reset(&trigger->sites);
	return function_trigger_arm(triggers, trigger, err);
}

void triggers_scan_mapping(struct triggers *triggers, const struct mapping_record *mapping)
{
	const struct cgroup *cgroup = triggers->setup.target.cgroup;

	breakpoints_remove_replaced(&triggers->probes, mapping);
	if (cgroup && !cgroup_has(cgroup, mapping->pid))
		return;
	for (uint32_t index = 0; index < triggers->count; index++) {
		struct trigger *trigger = triggers->list[index];
		struct error err;

		if (!is_searching(trigger) ||
		    (triggers->members.system_wide && !cgroup && !names_objects(trigger) &&
		     !members_is_of_command(&triggers->members, mapping->pid)))
			continue;
		if (rearm_if_stale(triggers, trigger, &err) &&
		    scan_for_trigger(triggers, trigger, mapping, &err))
			publish_sites(triggers, trigger);
		else
			triggers_mark_failed(triggers, trigger, &err);
	}
}

static void scan_joined_mapping(void *triggers, const struct mapping_record *mapping)
{
	if ((mapping->prot & PROT_EXEC) && mapping->inode)
		triggers_scan_mapping(triggers, mapping);
}

void triggers_scan_joiners(struct triggers *triggers)
{
	bool searching = false;
	struct ids pids;

	for (uint32_t index = 0; index < triggers->count; index++)
		searching |= is_searching(triggers->list[index]);
	if (!searching || !triggers->setup.target.cgroup)
		return;
	pids = members_joined(&triggers->members);
	for (size_t i = 0; i < pids.count; i++)
		proc_mappings(pids.ids[i], scan_joined_mapping, triggers);
	ids_free(&pids);
}

static bool review(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
	struct ids pids = members_list(&triggers->members, names_objects(trigger));
	bool ok =
		sites_review(&trigger->sites, &pids, err) ||
		(may_switch_to_uprobes(trigger) && switch_to_uprobes(triggers, trigger, NULL, err));

	ids_free(&pids);
	return ok;
}

uint64_t triggers_review(struct triggers *triggers)
{
	uint64_t next_ns = UNKNOWN;

	for (uint32_t index = 0; index < triggers->count; index++) {
		struct trigger *trigger = triggers->list[index];
		struct error err;

		if (!is_searching(trigger))
			continue;
		if (clock_monotonic_ns() >= sites_review_due_ns(&trigger->sites)) {
			if (rearm_if_stale(triggers, trigger, &err) &&
			    review(triggers, trigger, &err))
				publish_sites(triggers, trigger);
			else
				triggers_mark_failed(triggers, trigger, &err);
		}
		next_ns = min_u64(next_ns, sites_review_due_ns(&trigger->sites));
	}
	return next_ns;
}
