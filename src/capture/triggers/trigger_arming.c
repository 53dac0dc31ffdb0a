/* Adds and removes triggers, with their probes. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "capture/plan/tracepoint.h"
#include "capture/triggers/site_list.h"
#include "capture/triggers/trigger_set.h"

#define MISSES_FIRST_CALLS                                                                         \
	"the target keeps starting programs or loading libraries that have this function, and "    \
	"breakpoints miss the first calls in each; --probe uprobe would not, but see "             \
	"auxtop-impact(7)"

enum {
	MAX_LISTED = 20000,
	MAX_ANNOUNCEMENTS = 8, /* for each trigger; after that, only the status changes */
};

static void set_method(struct triggers *triggers, struct trigger *trigger, const char *method)
{
	pthread_mutex_lock(&triggers->lock);
	text_copy(trigger->status.method, sizeof(trigger->status.method),
		  method ? method : METHOD_WAITING);
	pthread_mutex_unlock(&triggers->lock);
}

void triggers_set_reason(struct triggers *triggers, struct trigger *trigger, const char *reason)
{
	pthread_mutex_lock(&triggers->lock);
	text_copy(trigger->status.reason, sizeof(trigger->status.reason), reason);
	pthread_mutex_unlock(&triggers->lock);
}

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
	set_method(triggers, trigger, waiting ? NULL : sites->method);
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
static bool fall_back(struct triggers *triggers, struct trigger *trigger,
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

static bool may_fall_back(const struct trigger *trigger)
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

static bool arm_function(struct triggers *triggers, struct trigger *trigger, struct error *err)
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
		armed = fall_back(triggers, trigger, NULL, err);
	} else {
		armed = place_probes(triggers, trigger, err) ||
			(may_fall_back(trigger) && fall_back(triggers, trigger, NULL, err));
	}
	if (armed)
		publish_sites(triggers, trigger);
	return armed;
}

bool triggers_probe_threads(struct triggers *triggers, union event_attr attr, const char *filter,
			    struct probe probe)
{
	struct ids pids = members_list(&triggers->members, false), known = { 0 };
	int errnum = 0;

	/* The second pass finds the threads and processes that started during the first. */
	for (size_t i = 0; !errnum && i < 2 * pids.count; i++) {
		struct ids family = members_family(&triggers->members, pids.ids[i % pids.count]);

		for (size_t k = 0; !errnum && k < family.count; k++) {
			struct ids tids =
				members_threads(&triggers->members, family.ids[k], &known);

			members_set_inherit(&triggers->members, family.ids[k], &attr.attr);
			if (!probes_add(&triggers->probes, attr, filter, &tids, probe))
				errnum = errno;
			for (size_t n = 0; n < tids.count; n++)
				ids_add(&known, tids.ids[n]);
			ids_free(&tids);
		}
		ids_free(&family);
	}
	ids_free(&known);
	ids_free(&pids);
	errno = errnum;
	return !errnum;
}

/* Sets errno on failure. */
static bool open_tracepoint(struct triggers *triggers, const struct trigger *trigger,
			    union event_attr attr)
{
	struct probe probe = { .trigger = trigger->status.id, .role = ROLE_MARK };
	char filter[2 * LONGEST_TRIGGER] = NOT_OUR_THREADS;

	if (trigger->spec.filter[0])
		text_append(filter, sizeof(filter), " && (%s)", trigger->spec.filter);
	/*
	 * The scheduler's tracepoints also go to the events of the task that they are about
	 * (__perf_task()), which would count some hits twice.
	 */
	if (!triggers->members.system_wide && strcmp(trigger->spec.place, "sched") != 0) {
		if (triggers_probe_threads(triggers, attr, filter, probe))
			return true;
		if (errno != EMFILE)
			return false;
		probes_remove(&triggers->probes, probe.trigger);
	}
	return probes_add(&triggers->probes, attr, filter, NULL, probe);
}

static bool arm_tracepoint(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
	const struct trigger_spec *spec = &trigger->spec;
	struct event event = { 0 };

	if (!tracepoint_find(&event, spec->place, spec->name, err) ||
	    !probes_start(&triggers->probes, err) ||
	    !triggers_measure_cost(triggers, trigger, KIND_TRACEPOINT, err))
		return false;
	set_method(triggers, trigger, "tracepoint");
	if (open_tracepoint(triggers, trigger, event.attr))
		return true;
	if (spec->filter[0] && errno == EINVAL) {
		error_set(err, "the kernel rejected the filter '%s'", spec->filter);
		return fail_remedy(err, "use the fields in tracefs's events/%s/format",
				   event.tracepoint);
	}
	error_set_errno(err, errno, "cannot open the tracepoint");
	return fail_remedy(err, "run with sudo");
}

static bool arm(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
	const struct target *target = &triggers->setup.target;

	if (trigger_is_on_function(&trigger->spec))
		return arm_function(triggers, trigger, err);
	if (trigger->spec.kind == TRIGGER_TRACEPOINT)
		return arm_tracepoint(triggers, trigger, err);
	if (trigger_is_on_kernel(&trigger->spec)) {
		set_method(triggers, trigger, "tracepoint");
		return kernel_trigger_arm(triggers, trigger, err);
	}
	if (trigger->spec.kind == TRIGGER_EVERY || trigger->spec.kind == TRIGGER_FILL) {
		trigger->due_ns = clock_monotonic_ns() + trigger->spec.amount;
		set_method(triggers, trigger,
			   trigger->spec.kind == TRIGGER_EVERY ? "timer" : "gauge");
		return true;
	}
	set_method(triggers, trigger, "process");
	if (target->child || target->pid_count)
		return true;
	error_set_usage(err, "this trigger needs a process to watch");
	return fail_remedy(err, "give a command, or -p PID");
}

void trigger_free(struct trigger *trigger)
{
	sites_reset(&trigger->sites);
	intervals_clear(&trigger->intervals);
	free(trigger->syscalls);
	map_free(&trigger->stuck.last_firings, free);
	recent_calls_free(&trigger->recent);
	free(trigger);
}

static void remove_at(struct triggers *triggers, uint32_t index)
{
	struct trigger *trigger = triggers->list[index];

	pthread_mutex_lock(&triggers->lock);
	for (triggers->count--; index < triggers->count; index++)
		triggers->list[index] = triggers->list[index + 1];
	pthread_mutex_unlock(&triggers->lock);
	probes_remove(&triggers->probes, trigger->status.id);
	trigger_free(trigger);
}

/* Finds a trigger by its ID or its text. Returns triggers->count if there is none. */
static uint32_t find_trigger(const struct triggers *triggers, const char *text)
{
	uint32_t index = 0;
	char number[16];

	for (; index < triggers->count; index++) {
		text_format(number, sizeof(number), "%" PRIu32, triggers->list[index]->status.id);
		if (!strcmp(text, number) || !strcmp(text, triggers->list[index]->spec.text))
			break;
	}
	return index;
}

static bool ends_where_it_starts(const struct trigger_spec *spec)
{
	const struct trigger_point *end = &spec->end;

	return !strcmp(spec->name, end->name) && !strcmp(spec->provider, end->provider) &&
	       (!spec->place[0] || !end->place[0] || !strcmp(spec->place, end->place));
}

static void init_sites(struct trigger *trigger)
{
	const struct trigger_spec *spec = &trigger->spec;
	struct trigger_spec *end = &trigger->end_spec;

	trigger->sites = (struct sites){ &trigger->site_context, spec, trigger->status.id,
					 .role = trigger_is_timed(spec) ? ROLE_ENTRY : ROLE_MARK };
	if (spec->kind != TRIGGER_BETWEEN)
		return;
	/* Two probes on one instruction would be hit in no fixed order. */
	if (ends_where_it_starts(spec)) {
		trigger->sites.role = ROLE_LAP;
		return;
	}
	*end = *spec;
	text_copy(end->name, sizeof(end->name), spec->end.name);
	text_copy(end->place, sizeof(end->place), spec->end.place);
	text_copy(end->provider, sizeof(end->provider), spec->end.provider);
	end->address = spec->end.address;
	trigger->end_sites = (struct sites){ &trigger->site_context, end, trigger->status.id,
					     .role = ROLE_EXIT };
	trigger->sites.end = &trigger->end_sites;
}

bool triggers_add(struct triggers *triggers, const char *text, struct error *err)
{
	struct trigger_spec spec;
	struct trigger *trigger;
	uint32_t same;

	if (!trigger_parse(text, &spec, err))
		return false;
	same = find_trigger(triggers, text);
	if (same < triggers->count && trigger_has_failed(&triggers->list[same]->status)) {
		remove_at(triggers, same);
	} else if (same < triggers->count) {
		error_set_usage(err, "the trigger %s is already set", text);
		return fail_remedy(err, "give each trigger once");
	}
	if (triggers->count == MAX_TRIGGERS) {
		error_set_usage(err, "a recording has at most %d triggers", MAX_TRIGGERS);
		return fail_remedy(err, "remove one first");
	}
	trigger = must_alloc(1, sizeof(*trigger));
	trigger->spec = spec;
	trigger->status.id = triggers->last_id + 1;
	trigger->status.cost_ns = trigger->status.cost_ppm = UNKNOWN;
	trigger->status.threshold_ns = trigger_is_timed(&spec) ? spec.amount : 0;
	text_copy(trigger->status.spec, sizeof(trigger->status.spec), text);
	init_sites(trigger);
	/* Add it to the list before arming it, so that no new mapping is missed meanwhile. */
	pthread_mutex_lock(&triggers->lock);
	triggers->list[triggers->count++] = trigger;
	pthread_mutex_unlock(&triggers->lock);
	if (arm(triggers, trigger, err)) {
		triggers->last_id++;
		if (spec.lacks_unit)
			warning(&triggers->setup.listener, LACKS_UNIT_WARNING, text);
		return true;
	}
	remove_at(triggers, triggers->count - 1);
	error_prefix(err, "%s", text);
	return false;
}

struct function_matches {
	const char *part;
	json_t *list;
	uint64_t count;
};

static void match_function(void *context, const char *name, const char *object)
{
	struct function_matches *matches = context;

	if (strcasestr(name, matches->part) && matches->count++ < MAX_LISTED)
		json_array_append_new(matches->list, json_pack("{soso}", "name", json_text(name),
							       "object", json_text(object)));
}

/* With whole CPUs traced, all processes are read only if there is text to search for. */
static json_t *list_functions(struct triggers *triggers, const char *part)
{
	struct ids pids = members_list(&triggers->members, part[0] != '\0');
	struct function_matches matches = { part, json_array(), 0 };

	sites_list(&pids, match_function, &matches);
	ids_free(&pids);
	return json_pack("{soso}", "count", json_count(matches.count), "functions", matches.list);
}

static json_t *remove_named(struct triggers *triggers, const char *text, struct error *err)
{
	uint32_t index = find_trigger(triggers, text);

	if (index == triggers->count) {
		error_set(err, "there is no trigger '%s'", text);
		error_set_remedy(err, "'auxtop status' lists them");
		return NULL;
	}
	notice(&triggers->setup.listener, "removed the trigger %s",
	       triggers->list[index]->spec.text);
	remove_at(triggers, index);
	return json_object();
}

/* The reply for the trigger that was just added, with what its user must know at once. */
static json_t *describe_added(struct triggers *triggers)
{
	const struct trigger_status *status = &triggers->list[triggers->count - 1]->status;
	const char *reason = status->reason[0] ? status->reason : NULL;

	pthread_mutex_lock(&triggers->lock);
	if (gate_is_spent(&triggers->setup.gate) && strcmp(status->method, "process") != 0)
		reason = "it cannot fire, because --max-firings is reached";
	pthread_mutex_unlock(&triggers->lock);
	return json_pack("{sososo}", "id", json_count(status->id), "reason", json_text(reason),
			 "fallback_reason",
			 json_text(status->fallback[0] ? status->fallback : NULL));
}

void triggers_run_command(struct triggers *triggers, const struct trigger_command *command)
{
	json_t *result = NULL;
	struct error err;

	if (command->kind == TRIGGER_OP_FUNCTIONS) {
		result = list_functions(triggers, command->text);
	} else if (command->kind == TRIGGER_OP_REMOVE) {
		result = remove_named(triggers, command->text, &err);
	} else if (triggers_add(triggers, command->text, &err)) {
		notice(&triggers->setup.listener, "added the trigger %s", command->text);
		result = describe_added(triggers);
	}
	if (!result)
		warning(&triggers->setup.listener, "%s; %s", err.cause, err.remedy);
	triggers->setup.answer(triggers->setup.context, command->ticket, result, &err);
}

/*
 * A partly armed trigger would time calls wrongly, so it loses its probes. It stays in the list, so
 * that the status shows what happened.
 */
void triggers_mark_failed(struct triggers *triggers, struct trigger *trigger,
			  const struct error *err)
{
	char reason[LONGEST_REASON];

	text_format(reason, sizeof(reason), "%s; %s", err->cause, err->remedy);
	warning(&triggers->setup.listener, "the trigger %s has failed: %s", trigger->spec.text,
		reason);
	probes_remove(&triggers->probes, trigger->status.id);
	sites_reset(&trigger->sites);
	triggers_set_reason(triggers, trigger, reason);
	set_method(triggers, trigger, METHOD_FAILED);
	triggers_set_state(triggers, trigger, TRIGGER_SPENT);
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
		return may_fall_back(trigger) && fall_back(triggers, trigger, mapping, err);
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
	return arm_function(triggers, trigger, err);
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
	bool ok = sites_review(&trigger->sites, &pids, err) ||
		  (may_fall_back(trigger) && fall_back(triggers, trigger, NULL, err));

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

void triggers_rearm(struct triggers *triggers)
{
	struct error err;

	probes_free(&triggers->probes);
	calls_free(&triggers->calls);
	for (uint32_t index = 0; index < triggers->count; index++) {
		struct trigger *trigger = triggers->list[index];

		if (trigger->status.state == TRIGGER_SPENT)
			continue;
		sites_reset(&trigger->sites);
		if (!arm(triggers, trigger, &err))
			triggers_mark_failed(triggers, trigger, &err);
		triggers_keep_disarmed(triggers, trigger);
	}
}
