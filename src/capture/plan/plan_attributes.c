/* Chooses the perf_event_attr that each event is opened with. */
#include <inttypes.h>
#include <time.h>

#include "arch/cpu.h"
#include "base/file.h"
#include "base/units.h"
#include "capture/plan/plan_steps.h"
#include "capture/plan/refusal.h"

enum {
	DEFAULT_FREQUENCY = 4000,
	DEFAULT_STACK = 8192,
};

static bool choose_privilege(const struct planning *planning, struct event *event)
{
	struct perf_event_attr *attr = &event->attr.attr;

	if (planning->options->user_only || planning->options->kernel_only) {
		attr->exclude_kernel = planning->options->user_only;
		attr->exclude_user = planning->options->kernel_only;
	} else if (!event->has_privilege && planning->privileges->kernel && !event->tracepoint[0]) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		notice(planning->listener, "%s: this user may record user space only", event->name);
	}
	planning->plan->traces_kernel |= !attr->exclude_kernel;
	return attr->exclude_kernel || !planning->privileges->kernel ||
	       refusal_of_privileges(planning->privileges, NEED_KERNEL, planning->err);
}

static void limit_frequency(const struct planning *planning, struct perf_event_attr *attr)
{
	uint64_t max = planning->privileges->max_frequency;

	if (!attr->freq || attr->sample_freq <= max)
		return;
	if (attr->sample_freq != HIGHEST_FREQUENCY)
		warning(planning->listener,
			"sampling at %" PRIu64 " Hz, the most that "
			"kernel.perf_event_max_sample_rate allows",
			max);
	attr->sample_freq = max;
}

/*
 * As in perf's evsel__config(), -F and -c apply to every event without a term of its own, even to
 * tracepoints and breakpoints. A rate that is set later never replaces a period.
 */
static void choose_rate(const struct planning *planning, struct event *event)
{
	const struct record_options *options = planning->options;
	struct perf_event_attr *attr = &event->attr.attr;
	bool counts_each = event->tracepoint[0] || attr->type == PERF_TYPE_BREAKPOINT;
	uint64_t max = planning->privileges->max_frequency;
	uint64_t usual =
		options->default_frequency ? options->default_frequency : DEFAULT_FREQUENCY;

	if (!attr->sample_period) {
		attr->freq = options->frequency || (!options->period && !counts_each);
		event->has_default_rate = attr->freq && !options->frequency;
		attr->sample_period = options->frequency ? options->frequency
				      : options->period  ? options->period
				      : counts_each      ? 1
							 : min_u64(usual, max);
		if (attr->freq && counts_each)
			notice(planning->listener,
			       "-F applies to %s too, so not every hit is recorded; to sample only "
			       "another event, give that one a term, as in cpu-clock/freq=99/",
			       event->name);
	}
	if (attr->freq && options->retuned_frequency)
		attr->sample_freq = options->retuned_frequency;
	limit_frequency(planning, attr);
	attr->sample_type |= PERF_SAMPLE_PERIOD;
}

/*
 * Only a PMU with PERF_PMU_CAP_EXTENDED_REGS can sample the vector length (perf_try_init_event()).
 * sysfs does not show that capability, so try it.
 */
static void add_vector_length(struct event *event)
{
	struct event trial = *event;
	int fd;

	if (!cpu_vector_length_register())
		return;
	trial.attr.attr.sample_regs_user |= cpu_vector_length_register();
	fd = plan_open_trial(&trial);
	if (fd >= 0)
		event->attr = trial.attr;
	file_close(&fd);
}

static bool choose_call_graph(const struct planning *planning, struct event *event)
{
	struct perf_event_attr *attr = &event->attr.attr;
	enum call_graph kind = planning->options->call_graph;
	uint64_t frames;

	if (kind == CALL_GRAPH_NONE || (kind == CALL_GRAPH_DEFAULT && planning->plan->source))
		return true;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	/*
	 * Newer kernels deny an unprivileged user kernel call chains even if the event excludes the
	 * kernel.
	 */
	attr->exclude_callchain_kernel = attr->exclude_kernel;
	/*
	 * This is what the kernel would choose. Recording it lets a reader recognize a cut chain.
	 */
	if (file_read_number(&frames, 10, "/proc/sys/kernel/perf_event_max_stack") &&
	    frames != PERF_MAX_STACK_DEPTH && !attr->sample_max_stack)
		attr->sample_max_stack = (uint16_t)min_u64(frames, UINT16_MAX);
	if (kind != CALL_GRAPH_DWARF) {
		attr->sample_regs_user = cpu_link_register();
		attr->sample_type |= attr->sample_regs_user ? PERF_SAMPLE_REGS_USER : 0;
		/*
		 * On x86, a function with no frame has its return address in one of the top two
		 * words. perf ignores a stack copy that comes without registers.
		 */
		if (planning->options->finds_leaf_callers && !attr->sample_regs_user) {
			attr->sample_type |= PERF_SAMPLE_STACK_USER;
			attr->sample_stack_user = 2 * sizeof(uint64_t);
		}
		return true;
	}
	if (!cpu_unwind_registers()) {
		error_set(planning->err, "--call-graph dwarf works on x86-64 and arm64 only");
		return fail_remedy(planning->err, "use --call-graph fp");
	}
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = cpu_unwind_registers();
	attr->sample_stack_user =
		planning->options->stack_size ? planning->options->stack_size : DEFAULT_STACK;
	attr->exclude_callchain_user = 1;
	add_vector_length(event);
	return true;
}

static bool configure_sampler(const struct planning *planning, struct event *event)
{
	const struct plan *plan = planning->plan;
	struct perf_event_attr *attr = &event->attr.attr;

	choose_rate(planning, event);
	attr->write_backward = !plan->source && plan->mode == MODE_SNAPSHOT;
	attr->context_switch = !plan->source && plan->switches && event == plan->list.events;
	return choose_call_graph(planning, event);
}

static bool configure_trace(const struct planning *planning, struct event *event)
{
	const struct record_options *options = planning->options;
	struct plan *plan = planning->plan;
	struct event_usage usage = { plan->mode, !plan->per_thread };
	struct perf_event_attr *attr = &event->attr.attr;
	/* -c and -F are meant for the other events, if there are any. */
	bool alone = plan->list.count == plan->trace_count;
	uint64_t asked;

	if (!attr->sample_period && alone && plan->source->takes_period) {
		attr->freq = plan->source->takes_frequency && options->frequency;
		attr->sample_period = attr->freq ? options->frequency : options->period;
		limit_frequency(planning, attr);
	}
	asked = attr->sample_period;
	if (event->sink[0] && !plan->source->find_sink) {
		error_set_usage(planning->err, "%s has no sinks", event->pmu.name);
		return fail_remedy(planning->err, "leave '@%s' out", event->sink);
	}
	if (plan->source->configure && !plan->source->configure(event, &usage, planning->err))
		return false;
	attr->sample_period = max_u64(attr->sample_period, 1);
	if (asked && asked != attr->sample_period)
		notice(planning->listener, "%s: the period %" PRIu64 " is rounded to %" PRIu64,
		       event->pmu.name, asked, (uint64_t)attr->sample_period);
	if (plan->source->find_sink)
		plan->source->find_sink(event, &plan->sink);
	return true;
}

/* Adds a software event that counts nothing but reports threads, mappings and context switches. */
static bool add_dummy(const struct planning *planning)
{
	struct plan *plan = planning->plan;
	struct perf_event_attr *attr;

	plan->dummy = plan->list.count;
	if (!event_list_parse(&plan->list, "dummy:u", planning->err))
		return false;
	plan->list.events[plan->dummy].cpus = plan->cpus;
	attr = &plan->list.events[plan->dummy].attr.attr;
	attr->sample_period = 1;
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
	attr->context_switch = plan->source && plan->switches;
	/* perf's unwinder finds a file's unwind tables only through its data mappings. */
	attr->mmap_data = planning->options->call_graph == CALL_GRAPH_DWARF;
	return true;
}

void plan_share_attributes(const struct plan *plan, union event_attr *all)
{
	struct perf_event_attr *attr = &all->attr;

	/*
	 * Use the smallest size, because an older perf rejects a file with fields that it does not
	 * know.
	 */
	attr->size = PERF_ATTR_SIZE_VER6;
	for (uint32_t word = attr->size / 8; word < COUNT_OF(all->words); word++)
		if (all->words[word])
			attr->size = 8 * (word + 1);
	attr->sample_type |= SAMPLE_ID_FIELDS | PERF_SAMPLE_IP;
	attr->sample_id_all = 1;
	attr->inherit = plan->inherit;
	/*
	 * Trace timestamps can be converted only to perf's default clock. Samples alone can use the
	 * clock that programs use.
	 */
	if (!plan->source) {
		attr->use_clockid = 1;
		attr->clockid = CLOCK_MONOTONIC;
	}
}

/* Keeps the CPUs on which the source can be opened. */
static bool confine_cpus(const struct planning *planning)
{
	struct plan *plan = planning->plan;
	size_t count = plan->source ? plan->trace_count : plan->list.count;

	plan->cpus = (struct cpus){ 0 };
	for (size_t i = 0; i < count; i++)
		FOR_EACH_CPU (cpu, &plan->list.events[i].cpus)
			cpus_add(&plan->cpus, cpu);
	if (cpus_count(&plan->cpus))
		return true;
	error_set(planning->err, "%s is not available on any of the chosen CPUs",
		  plan->list.events[0].name);
	return fail_remedy(planning->err, "'auxtop doctor' shows which CPUs have it");
}

bool plan_attributes(const struct planning *planning)
{
	struct plan *plan = planning->plan;

	for (size_t i = 0; i < plan->list.count; i++) {
		struct event *event = &plan->list.events[i];

		if (!pmu_cpus(&event->pmu, &event->cpus))
			event->cpus = plan->cpus;
		cpus_intersect(&event->cpus, &plan->cpus);
		if (!choose_privilege(planning, event) ||
		    !(event->source ? configure_trace(planning, event)
				    : configure_sampler(planning, event)))
			return false;
	}
	if (!confine_cpus(planning) || !add_dummy(planning))
		return false;
	for (size_t i = 0; i < plan->list.count; i++)
		plan_share_attributes(plan, &plan->list.events[i].attr);
	return true;
}
