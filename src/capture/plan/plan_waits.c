/* Chooses the events that record waits, as far as this user may open them, and their sizes. */
#include "capture/plan/plan_waits.h"

#include <stdlib.h>

#include "arch/cpu.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/wait_records.h"
#include "capture/plan/plan_steps.h"
#include "capture/plan/tracepoint.h"
#include "capture/system/kernel.h"

#define USUAL_STACK (16 * KIB)
#define LARGEST_STACK (32 * KIB)
#define USUAL_AREA (2 * MIB)
#define SMALL_AREA (256 * KIB)
#define MIN_AREA (64 * KIB)
#define ALL_AREAS (32 * MIB)
#define USUAL_UNIT (512 * KIB)
#define MIN_UNIT (16 * KIB)

enum {
	MEMORY_PART = 8, /* of the limit */
	QUOTA_PART = 2,  /* of the ring, before compression */
	WAKING_FRAMES = 32,
	/* Not a round number, so that the samples do not keep step with the kernel's tick. */
	KERNEL_CLOCK_NS = 1031000,
};

static struct perf_event_attr *add_software(struct wait_plan *waits, enum wait_event which,
					    const char *name, uint64_t config)
{
	struct event *event = &waits->events[which];

	text_copy(event->name, sizeof(event->name), name);
	event->attr.attr.type = PERF_TYPE_SOFTWARE;
	event->attr.attr.config = config;
	return &event->attr.attr;
}

static bool add_tracepoints(struct wait_plan *waits)
{
	struct event *switches = &waits->events[WAIT_SWITCHES];
	struct event *wakings = &waits->events[WAIT_WAKINGS];
	struct event *in_interrupts = &waits->events[WAIT_IRQ_WAKINGS];
	struct sched_fields *fields = &waits->fields;
	struct error ignored;

	if (!tracepoint_find(switches, "sched", "sched_switch", &ignored) ||
	    !tracepoint_find(wakings, "sched", "sched_waking", &ignored) ||
	    !tracepoint_field_offset(switches, "prev_pid", &fields->prev_pid, &ignored) ||
	    !tracepoint_field_offset(switches, "prev_state", &fields->prev_state, &ignored) ||
	    !tracepoint_field_offset(switches, "next_pid", &fields->next_pid, &ignored) ||
	    !tracepoint_field_offset(wakings, "pid", &fields->woken_pid, &ignored) ||
	    !tracepoint_field_offset(wakings, "common_pid", &fields->waker_pid, &ignored) ||
	    !tracepoint_field_offset(wakings, "common_flags", &fields->flags, &ignored)) {
		*switches = *wakings = (struct event){ 0 };
		return false;
	}
	text_copy(switches->name, sizeof(switches->name), "sched:sched_switch");
	text_copy(wakings->name, sizeof(wakings->name), "sched:sched_waking");
	/* /proc does not show the frame pointer, which a stack that is read later may need. */
	switches->attr.attr.sample_regs_user = cpu_frame_registers();
	switches->attr.attr.sample_type |= cpu_frame_registers() ? PERF_SAMPLE_REGS_USER : 0;
	switches->attr.attr.task = 1;
	*in_interrupts = *wakings;
	in_interrupts->tracepoint[0] = '\0'; /* its format is saved once */
	in_interrupts->attr.attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	in_interrupts->attr.attr.exclude_callchain_user = 1;
	in_interrupts->attr.attr.sample_max_stack = WAKING_FRAMES;
	return true;
}

static void add_user_stack(const struct planning *planning, struct perf_event_attr *attr,
			   uint64_t registers)
{
	if (!registers)
		return;
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = registers;
	attr->sample_stack_user = (uint32_t)min_u64(
		max_u64(planning->options->stack_size, USUAL_STACK), LARGEST_STACK);
	attr->exclude_callchain_user = 1;
}

static bool samples_kernel_stacks(const struct plan *plan)
{
	for (size_t i = plan->trace_count; i < plan->list.count; i++) {
		const struct perf_event_attr *attr = &plan->list.events[i].attr.attr;

		if (!attr->exclude_kernel && (attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
		    !event_comes_in_bursts(attr))
			return true;
	}
	return false;
}

/*
 * The user's stack is always copied, even from a program with frame pointers: libc's wrappers of
 * system calls have none, so a call chain would lack the very function that made the call.
 */
static void add_kernel_events(const struct planning *planning)
{
	struct wait_plan *waits = &planning->plan->waits;
	struct perf_event_attr *attr = add_software(waits, WAIT_STACKS, "context-switches",
						    PERF_COUNT_SW_CONTEXT_SWITCHES);

	attr->sample_type = PERF_SAMPLE_CALLCHAIN;
	add_user_stack(planning, attr, cpu_unwind_registers());
	if (samples_kernel_stacks(planning->plan))
		return;
	attr = add_software(waits, WAIT_KERNEL_CLOCK, "kernel-clock", PERF_COUNT_SW_CPU_CLOCK);
	attr->sample_type = PERF_SAMPLE_CALLCHAIN;
	attr->sample_period = KERNEL_CLOCK_NS;
	attr->exclude_user = attr->exclude_idle = attr->exclude_callchain_user = 1;
}

static void add_events(const struct planning *planning)
{
	const struct privileges *privileges = planning->privileges;
	struct wait_plan *waits = &planning->plan->waits;
	bool denied = privileges->whole_cpus || privileges->kernel;
	struct perf_event_attr *attr;

	waits->events = must_alloc(WAIT_EVENTS, sizeof(*waits->events));
	if (denied || !add_tracepoints(waits)) {
		attr = add_software(waits, WAIT_OWN_SWITCHES, "dummy:u", PERF_COUNT_SW_DUMMY);
		attr->context_switch = attr->task = attr->exclude_kernel = attr->exclude_hv = 1;
		text_format(waits->missing, sizeof(waits->missing),
			    "waits are recorded without %swakers; for those, %s",
			    privileges->kernel ? "kernel stacks and " : "",
			    denied ? "run with sudo"
				   : "run as root, with tracefs mounted on /sys/kernel/tracing");
	}
	if (!privileges->kernel)
		add_kernel_events(planning);
	attr = add_software(waits, WAIT_BLOCKED, "blocked-threads", PERF_COUNT_SW_CONTEXT_SWITCHES);
	attr->sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
	attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
	add_user_stack(planning, attr, cpu_frame_registers());
}

uint64_t wait_plan_memory(const struct wait_plan *plan)
{
	/* A history grows to 3/2 of its capacity before it is compacted. */
	uint64_t kept = WAIT_STORE_UNITS / 2 * 3 + WAIT_OPEN_UNITS + WAIT_THREAD_UNITS;
	uint64_t snapshot = WAIT_STORE_UNITS + WAIT_OPEN_UNITS;

	if (!plan->events)
		return 0;
	return 2 * plan->cpu_count * (plan->area_size + kernel_page_size()) +
	       (kept + 2 * snapshot) * plan->unit;
}

/* Returns false if even the smallest sizes are too large. */
static bool choose_sizes(const struct plan *plan, uint64_t ring_quota, struct wait_plan *waits)
{
	struct cpus present = plan->cpus;

	cpus_read("/sys/devices/system/cpu/present", &present);
	waits->cpu_count = cpus_count(&present);
	waits->area_size = plan->locking_limited ? MIN_AREA : USUAL_AREA;
	waits->unit = USUAL_UNIT;
	while (waits->area_size > SMALL_AREA && 2 * waits->cpu_count * waits->area_size > ALL_AREAS)
		waits->area_size /= 2;
	while (waits->unit > MIN_UNIT && ring_quota &&
	       (WAIT_STORE_UNITS + WAIT_OPEN_UNITS) * waits->unit > ring_quota / QUOTA_PART)
		waits->unit /= 2;
	while (wait_plan_memory(waits) > plan->memory.bytes / MEMORY_PART) {
		if (waits->unit == MIN_UNIT && waits->area_size == MIN_AREA)
			return false;
		waits->unit = max_u64(waits->unit / 2, MIN_UNIT);
		waits->area_size = max_u64(waits->area_size / 2, MIN_AREA);
	}
	return true;
}

static void describe_tracepoints(struct plan *plan)
{
	struct event *all = must_alloc(plan->list.count + WAIT_EVENTS, sizeof(*all));

	memcpy(all, plan->list.events, plan->list.count * sizeof(*all));
	memcpy(all + plan->list.count, plan->waits.events, WAIT_EVENTS * sizeof(*all));
	extent_release(&plan->tracing_data);
	plan->tracing_data = tracepoint_formats(all, plan->list.count + WAIT_EVENTS);
	free(all);
}

void plan_waits(const struct planning *planning)
{
	struct plan *plan = planning->plan;
	struct wait_plan *waits = &plan->waits;

	if (!planning->options->waits || planning->options->no_switches)
		return;
	add_events(planning);
	if (!choose_sizes(plan, planning->options->ring_quota, waits)) {
		free(waits->events);
		waits->events = NULL;
		text_copy(waits->missing, sizeof(waits->missing),
			  "waits are not recorded, because the memory limit is too low");
		return;
	}
	for (enum wait_event i = 0; i < WAIT_EVENTS; i++) {
		struct perf_event_attr *attr = &waits->events[i].attr.attr;

		plan_share_attributes(plan, &waits->events[i].attr);
		attr->sample_type |= PERF_SAMPLE_PERIOD;
		attr->sample_period = max_u64(attr->sample_period, 1);
		attr->inherit &= attr->type != PERF_TYPE_TRACEPOINT;
		attr->config2 = WAITS_CONFIG2;
	}
	describe_tracepoints(plan);
}
