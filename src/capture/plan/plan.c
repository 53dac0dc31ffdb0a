/* Builds a plan: checks the target and the filters, and runs the steps in plan_steps.h. */
#include "capture/plan/plan.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "base/file.h"
#include "capture/plan/address_filter.h"
#include "capture/plan/plan_steps.h"
#include "capture/plan/refusal.h"
#include "capture/system/hotplug.h"

static bool refuse_cpu(int cpu, const struct cpus *online, struct error *err)
{
	char *list = cpus_format(online);

	error_set(err, "CPU %d is %s", cpu,
		  file_exists("/sys/devices/system/cpu/cpu%d", cpu) ? "offline"
								    : "not in this machine");
	error_set_remedy(err, "choose among the CPUs %s", list);
	free(list);
	return false;
}

static bool choose_cpus(const struct planning *planning)
{
	const struct target *target = &planning->options->target;
	struct plan *plan = planning->plan;
	struct cpus online;

	if (!cpus_read("/sys/devices/system/cpu/present", &plan->cpus) ||
	    !cpus_read("/sys/devices/system/cpu/online", &online)) {
		error_set(planning->err, "/sys/devices/system/cpu does not list the CPUs");
		return fail_remedy(planning->err, "mount sysfs on /sys");
	}
	if (!target->has_cpus || !plan->cpu_wide)
		return true;
	FOR_EACH_CPU (cpu, &target->cpus)
		if (!cpus_has(&plan->cpus, cpu))
			return refuse_cpu(cpu, &online, planning->err);
	plan->cpus = target->cpus;
	FOR_EACH_CPU (cpu, &plan->cpus)
		if (cpus_has(&online, cpu))
			return true;
	return refuse_cpu(cpus_next(&plan->cpus, -1), &online, planning->err);
}

/* Tries the simplest event, so that a later failure can be blamed on the user's event. */
static bool check_cgroup(const struct cgroup *cgroup, struct error *err)
{
	union event_attr attr = { .attr = { .type = PERF_TYPE_SOFTWARE,
					    .size = PERF_ATTR_SIZE_VER6,
					    .config = PERF_COUNT_SW_DUMMY,
					    .disabled = 1,
					    .exclude_kernel = 1 } };
	int fd = hotplug_open_in(cgroup, &attr, -1, sched_getcpu(), -1), errnum = errno;

	if (fd >= 0) {
		file_close(&fd);
		return true;
	}
	if (cgroup_is_removed(cgroup)) {
		error_set(err, "the cgroup %s has been removed", cgroup->path);
		return fail_remedy(err, "start a new recording when it exists again");
	}
	error_set_errno(err, errnum, "cannot trace the cgroup %s", cgroup->path);
	return fail_remedy(err, errnum == EACCES || errnum == EPERM
					? "run with sudo"
					: "it needs a kernel with CONFIG_CGROUP_PERF, and the "
					  "perf_event controller enabled; or use -p");
}

/* Conflicting targets are resolved as perf resolves them. */
static bool plan_target(const struct planning *planning)
{
	const struct target *target = &planning->options->target;
	bool names_tasks = target->pid_count || target->tid_count;
	bool names_cpus = target->all_cpus || target->has_cpus;
	struct plan *plan = planning->plan;

	if (names_tasks && names_cpus)
		warning(planning->listener, "-p and -t override -a and -C");
	plan->cpu_wide = target_is_cpu_wide(target);
	plan->cgroup = target->cgroup;
	if (plan->cpu_wide && target->per_thread)
		warning(planning->listener, "--per-thread is ignored when whole CPUs are traced");
	plan->per_thread = !plan->cpu_wide && target->per_thread;
	if (plan->source && plan->source->per_thread && !plan->per_thread) {
		plan->per_thread = !plan->cpu_wide;
		warning(planning->listener,
			plan->cpu_wide
				? "%s has no timestamps: its trace cannot be attributed to threads"
				: "%s is recorded per thread: threads started later are not traced",
			plan->source->name);
	}
	plan->inherit = !plan->cpu_wide && !plan->per_thread && !target->no_inherit &&
			(target->pid_count || !target->tid_count);
	plan->switches = !planning->options->no_switches && !(plan->source && plan->per_thread);
	if (planning->privileges->own_tasks || (plan->cpu_wide && planning->privileges->whole_cpus))
		return refusal_of_privileges(planning->privileges,
					     plan->cgroup     ? NEED_CGROUP
					     : plan->cpu_wide ? NEED_WHOLE_CPUS
							      : NEED_OWN_TASKS,
					     planning->err);
	return choose_cpus(planning) &&
	       (!plan->cgroup || check_cgroup(plan->cgroup, planning->err));
}

static bool resolve_filter(const struct planning *planning, struct event *event)
{
	struct address_filters filters;
	struct error *err = planning->err;
	uint64_t max = 0;
	bool resolved;

	if (!file_read_number(&max, 10, "%s/nr_addr_filters", event->pmu.path) || !max) {
		error_set(err, "%s has no address filters on this machine", event->pmu.name);
		return fail_remedy(err, "leave --filter out");
	}
	resolved = address_filters_resolve(event->filter, &filters, err);
	free(event->filter);
	event->filter = filters.text;
	if (!resolved)
		return false;
	if (filters.count > max) {
		error_set(err, "%zu address filters are too many for %s", filters.count,
			  event->pmu.name);
		return fail_remedy(err, "give at most %u", (unsigned)max);
	}
	if (filters.name_files && planning->plan->cpu_wide) {
		error_set_usage(err, "the kernel filters by file only when it follows a process");
		return fail_remedy(err, "trace a command or -p PID instead of whole CPUs");
	}
	return true;
}

static bool plan_filters(const struct planning *planning)
{
	for (size_t i = 0; i < planning->plan->list.count; i++) {
		struct event *event = &planning->plan->list.events[i];

		if (!event->filter || event->tracepoint[0])
			continue;
		if (!event->source) {
			error_set_usage(planning->err, "%s does not accept a filter", event->name);
			return fail_remedy(planning->err,
					   "put --filter right after the -e of trace "
					   "hardware or of a tracepoint");
		}
		if (!resolve_filter(planning, event))
			return false;
	}
	return true;
}

bool plan_make(struct plan *plan, const struct record_options *options,
	       const struct privileges *privileges, const struct listener *listener,
	       struct error *err)
{
	struct planning planning = { plan, options, privileges, listener, err };

	*plan = (struct plan){ .freezes = options->freezes,
			       .max_frequency = privileges->max_frequency,
			       .default_frequency = options->default_frequency };
	return plan_events(&planning) && plan_target(&planning) && plan_filters(&planning) &&
	       plan_attributes(&planning) && plan_sizes(&planning);
}

bool plan_keeps_half(const struct plan *plan)
{
	return plan->mode == MODE_SNAPSHOT && plan->source &&
	       (plan->source->head == HEAD_UNKNOWN || plan->sink.no_overwrite);
}

bool plan_takes_one_thread(const struct plan *plan)
{
	return plan->per_thread && plan->sink.copies;
}

struct ids plan_processes(const struct plan *plan, const struct target *target,
			  const struct ids *known)
{
	struct ids pids = { 0 };

	for (size_t i = 0; i < target->pid_count; i++)
		ids_add(&pids, target->pids[i]);
	if (target->child && !target->pid_count && !target->tid_count)
		ids_add(&pids, target->child);
	for (size_t i = 0; known && i < known->count; i++)
		ids_add(&pids, known->ids[i]);
	if (plan->inherit ||
	    (target->pid_count && !target->no_inherit && !plan_takes_one_thread(plan)))
		proc_add_descendants(&pids);
	return pids;
}

void plan_free(struct plan *plan)
{
	event_list_free(&plan->list);
	free(plan->waits.events);
	extent_release(&plan->tracing_data);
}
