/* Opens, maps and toggles the events that record waits. */
#include "capture/waits/wait_events.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "capture/system/hotplug.h"
#include "capture/system/kernel.h"

/* Returns whether EVENT is opened on every CPU, whatever the target is. */
static bool is_machine_wide(enum wait_event event)
{
	return event == WAIT_SWITCHES || event == WAIT_WAKINGS || event == WAIT_IRQ_WAKINGS;
}

static bool is_of_target(enum wait_event event)
{
	return !is_machine_wide(event) && event != WAIT_BLOCKED;
}

/* perf_event_set_output() lets any event write to the area of another one on the same CPU. */
static bool open_area(const struct wait_events *events, struct wait_area *area, int32_t cpu)
{
	const struct wait_plan *waits = &events->plan->waits;
	const struct perf_event_attr *model = &waits->events[WAIT_BLOCKED].attr.attr;
	uint64_t size = max_u64(waits->area_size, kernel_page_size());

	for (; size >= kernel_page_size(); size /= 2) {
		union event_attr attr = { .attr = { .type = PERF_TYPE_SOFTWARE,
						    .size = PERF_ATTR_SIZE_VER6,
						    .config = PERF_COUNT_SW_DUMMY,
						    .disabled = 1,
						    .exclude_kernel = 1,
						    .watermark = 1,
						    .wakeup_watermark = (uint32_t)(size / 4),
						    .use_clockid = model->use_clockid,
						    .clockid = model->clockid } };
		int errnum;

		area->fd = hotplug_open(&attr, getpid(), cpu, -1);
		if (area->fd < 0 || pages_map_data(&area->pages, area->fd, size, false))
			break;
		errnum = errno;
		file_close(&area->fd);
		errno = errnum;
	}
	return area->fd >= 0;
}

static bool add_event(struct wait_events *events, enum wait_event which, struct wait_cpu *cpu,
		      int32_t tid, bool on_exec)
{
	const struct plan *plan = events->plan;
	union event_attr attr = plan->waits.events[which].attr;
	const struct wait_area *area = which == WAIT_STACKS ? &cpu->stacks : &cpu->schedule;
	struct wait_fd added = { .event = which, .id = { 0, (uint32_t)cpu->cpu, cpu->cpu, tid } };

	if (!wait_plan_has(&plan->waits, which) || area->fd < 0)
		return true;
	attr.attr.config2 = 0;
	attr.attr.disabled = 1;
	attr.attr.enable_on_exec = on_exec;
	attr.attr.inherit &= is_of_target(which);
	added.fd = hotplug_open_in(is_of_target(which) ? plan->cgroup : NULL, &attr, tid, cpu->cpu,
				   -1);
	if (added.fd < 0)
		return false;
	*ARRAY_ADD(events->fds, events->fd_count) = added;
	if (!kernel_control(added.fd, PERF_EVENT_IOC_ID, (uintptr_t)&added.id.id))
		return false;
	events->fds[events->fd_count - 1].id = added.id;
	map_put(&events->events, added.id.id, (void *)(uintptr_t)(which + 1));
	if (which == WAIT_IRQ_WAKINGS &&
	    !kernel_control(added.fd, PERF_EVENT_IOC_SET_FILTER, (uintptr_t)FILTER_IN_INTERRUPT)) {
		file_close(&events->fds[events->fd_count - 1].fd);
		return false;
	}
	return kernel_control(added.fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)area->fd);
}

/* Only a failure of the schedule's events counts, since the rest can be read from /proc. */
static bool add_cpu_events(struct wait_events *events, struct wait_cpu *cpu)
{
	bool is_traced = events->plan->cpu_wide && cpus_has(&events->plan->cpus, cpu->cpu);

	if (cpu->schedule.fd < 0 && !open_area(events, &cpu->schedule, cpu->cpu))
		return false;
	if (cpu->stacks.fd < 0 && wait_plan_has(&events->plan->waits, WAIT_STACKS))
		open_area(events, &cpu->stacks, cpu->cpu);
	for (enum wait_event which = 0; which < WAIT_EVENTS; which++)
		if ((is_machine_wide(which) || (is_traced && is_of_target(which))) &&
		    !add_event(events, which, cpu, -1, false) && which < WAIT_STACKS)
			return false;
	return true;
}

/* The trace has its descriptors by now. A quarter of all is left for triggers and files. */
static size_t spare_descriptors(void)
{
	uint64_t limit = (uint64_t)sysconf(_SC_OPEN_MAX);
	struct names open = file_list("/proc/self/fd");
	uint64_t spare = sub_sat(limit - limit / 4, open.count) / 2;

	names_free(&open);
	return spare;
}

/* A thread may have ended, or be protected from this user. It then has no trace either. */
static void add_thread_events(struct wait_events *events, const struct ids *tids, bool on_exec)
{
	size_t limit = events->fd_count + spare_descriptors();

	for (size_t i = 0; i < tids->count; i++) {
		if (events->fd_count + WAIT_EVENTS * events->cpu_count > limit) {
			events->lacks_descriptors = true;
			return;
		}
		for (size_t k = 0; k < events->cpu_count; k++)
			for (enum wait_event which = 0; which < WAIT_EVENTS; which++)
				if (is_of_target(which))
					add_event(events, which, &events->cpus[k], tids->ids[i],
						  on_exec);
	}
}

bool wait_events_open(struct wait_events *events, const struct ids *tids, bool on_exec)
{
	struct cpus present = events->plan->cpus;

	cpus_read("/sys/devices/system/cpu/present", &present);
	FOR_EACH_CPU (number, &present) {
		struct wait_cpu *cpu = ARRAY_ADD(events->cpus, events->cpu_count);

		*cpu = (struct wait_cpu){ number,
					  hotplug_online_id(number, 0),
					  .schedule.fd = -1,
					  .stacks.fd = -1,
					  .of_target.event = WAIT_STACKS,
					  .of_interrupts.event = WAIT_IRQ_WAKINGS };
		if (!cpu->online_id)
			continue;
		if (!add_cpu_events(events, cpu) && errno != ENODEV)
			return false;
		if (!events->blocked_id && cpu->schedule.fd >= 0) {
			if (!add_event(events, WAIT_BLOCKED, cpu, getpid(), false))
				return false;
			events->blocked_id = events->fds[events->fd_count - 1].id.id;
		}
	}
	if (!events->plan->cpu_wide)
		add_thread_events(events, tids, on_exec);
	return events->blocked_id;
}

static void close_area(struct wait_area *area)
{
	pages_unmap(&area->pages);
	file_close(&area->fd);
}

void wait_events_close(struct wait_events *events)
{
	for (size_t i = 0; i < events->fd_count; i++)
		file_close(&events->fds[i].fd);
	for (size_t i = 0; i < events->cpu_count; i++) {
		close_area(&events->cpus[i].schedule);
		close_area(&events->cpus[i].stacks);
	}
	map_free(&events->events, NULL);
	free(events->fds);
	free(events->cpus);
}

static void toggle(const struct wait_fd *event_fd, bool on)
{
	if (event_fd->fd >= 0 && event_fd->event != WAIT_BLOCKED)
		kernel_control(event_fd->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			       0);
}

void wait_events_enable(struct wait_events *events, bool on, bool only_cpus)
{
	for (size_t i = 0; i < events->fd_count; i++)
		if (!only_cpus || events->fds[i].id.tid < 0)
			toggle(&events->fds[i], on);
	for (size_t i = 0; i < events->cpu_count; i++)
		events->cpus[i].of_target.is_off = events->cpus[i].of_interrupts.is_off = false;
}

void wait_events_enable_stacks(struct wait_events *events, int32_t cpu, struct stack_budget *budget,
			       bool on)
{
	budget->is_off = !on;
	for (size_t i = 0; i < events->fd_count; i++)
		if (events->fds[i].event == budget->event && events->fds[i].id.cpu == cpu)
			toggle(&events->fds[i], on);
}

/* perf_event_exit_cpu_context() detaches the events of a whole CPU permanently. */
static void reopen_cpu(struct wait_events *events, struct wait_cpu *cpu)
{
	size_t before = events->fd_count;

	add_cpu_events(events, cpu);
	cpu->of_target.is_off &= !events->plan->cpu_wide;
	cpu->of_interrupts.is_off = false;
	for (size_t i = 0; i < events->fd_count; i++) {
		if (i >= before)
			toggle(&events->fds[i], true);
		else if (events->fds[i].id.cpu == cpu->cpu && events->fds[i].id.tid < 0)
			file_close(&events->fds[i].fd);
	}
}

bool wait_events_check_cpus(struct wait_events *events)
{
	bool returned = false;

	for (struct wait_cpu *cpu = events->cpus; cpu < events->cpus + events->cpu_count; cpu++) {
		uint64_t online_id = hotplug_online_id(cpu->cpu, cpu->online_id);

		if (online_id && online_id != cpu->online_id) {
			reopen_cpu(events, cpu);
			returned = true;
		}
		cpu->online_id = online_id;
	}
	return returned;
}

uint64_t wait_events_locked(const struct wait_events *events)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < events->cpu_count; i++)
		bytes += pages_locked(&events->cpus[i].schedule.pages) +
			 pages_locked(&events->cpus[i].stacks.pages);
	return bytes;
}

void wait_events_describe(const struct wait_events *events, struct snapshot *snapshot)
{
	snapshot->events = must_realloc(snapshot->events, snapshot->event_count + WAIT_EVENTS,
					sizeof(*snapshot->events));
	for (enum wait_event which = 0; which < WAIT_EVENTS; which++) {
		const struct event *planned = &events->plan->waits.events[which];
		struct snapshot_event event = { .attr = planned->attr };

		/* No record of that event is saved. */
		for (size_t i = 0; which != WAIT_OWN_SWITCHES && i < events->fd_count; i++)
			if (events->fds[i].event == which)
				*ARRAY_ADD(event.ids, event.id_count) = events->fds[i].id;
		if (!event.id_count)
			continue;
		event.name = must_strdup(planned->name);
		event.attr.attr.task = 0;
		snapshot->events[snapshot->event_count++] = event;
	}
}

struct wait_hooks wait_hooks_hold(const struct wait_plan *plan)
{
	struct wait_hooks hooks;

	for (enum wait_event which = 0; which < WAIT_EVENTS; which++) {
		union event_attr attr = { .attr = { .size = PERF_ATTR_SIZE_VER6, .disabled = 1 } };

		hooks.fds[which] = -1;
		if (!wait_plan_has(plan, which))
			continue;
		attr.attr.type = plan->events[which].attr.attr.type;
		attr.attr.config = plan->events[which].attr.attr.config;
		hooks.fds[which] = kernel_open(&attr, 0, -1, -1);
	}
	return hooks;
}

void wait_hooks_release(struct wait_hooks *hooks)
{
	for (size_t i = 0; i < WAIT_EVENTS; i++)
		file_close(&hooks->fds[i]);
}
