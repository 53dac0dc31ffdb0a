/* Arms each kind of trigger, and keeps the status of its probes. */
#include <errno.h>
#include <string.h>

#include "capture/plan/tracepoint.h"
#include "capture/triggers/trigger_set.h"

void triggers_set_method(struct triggers *triggers, struct trigger *trigger, const char *method)
{
	pthread_mutex_lock(&triggers->lock);
	text_copy(trigger->status.method, sizeof(trigger->status.method), method);
	pthread_mutex_unlock(&triggers->lock);
}

void triggers_set_reason(struct triggers *triggers, struct trigger *trigger, const char *reason)
{
	pthread_mutex_lock(&triggers->lock);
	text_copy(trigger->status.reason, sizeof(trigger->status.reason), reason);
	pthread_mutex_unlock(&triggers->lock);
}

void triggers_set_state(struct triggers *triggers, struct trigger *trigger,
			enum trigger_state state)
{
	pthread_mutex_lock(&triggers->lock);
	trigger->status.state = state;
	pthread_mutex_unlock(&triggers->lock);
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
	triggers_set_method(triggers, trigger, "tracepoint");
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

bool triggers_arm(struct triggers *triggers, struct trigger *trigger, struct error *err)
{
	const struct target *target = &triggers->setup.target;

	if (trigger_is_on_function(&trigger->spec))
		return function_trigger_arm(triggers, trigger, err);
	if (trigger->spec.kind == TRIGGER_TRACEPOINT)
		return arm_tracepoint(triggers, trigger, err);
	if (trigger_is_on_kernel(&trigger->spec)) {
		triggers_set_method(triggers, trigger, "tracepoint");
		return kernel_trigger_arm(triggers, trigger, err);
	}
	if (trigger->spec.kind == TRIGGER_EVERY || trigger->spec.kind == TRIGGER_FILL) {
		trigger->due_ns = clock_monotonic_ns() + trigger->spec.amount;
		triggers_set_method(triggers, trigger,
				    trigger->spec.kind == TRIGGER_EVERY ? "timer" : "gauge");
		return true;
	}
	triggers_set_method(triggers, trigger, "process");
	if (target->child || target->pid_count)
		return true;
	error_set_usage(err, "this trigger needs a process to watch");
	return fail_remedy(err, "give a command, or -p PID");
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
	triggers_set_method(triggers, trigger, METHOD_FAILED);
	triggers_set_state(triggers, trigger, TRIGGER_SPENT);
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
		if (!triggers_arm(triggers, trigger, &err))
			triggers_mark_failed(triggers, trigger, &err);
		triggers_keep_disarmed(triggers, trigger);
	}
}
