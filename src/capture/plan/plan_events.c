/* Chooses the events of a recording, its trace source and its mode. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "capture/plan/plan_steps.h"
#include "capture/plan/tracepoint.h"
#include "capture/system/event_pages.h"
#include "capture/system/kernel.h"

const struct source *plan_default_source(void)
{
	struct names pmus = file_list("%s", kernel_pmu_folder());
	const struct source *best = NULL;

	for (const struct source *const *source = sources; *source && !best; source++)
		for (size_t i = 0; i < pmus.count; i++)
			if ((*source)->by_default && source_of_pmu(pmus.names[i]) == *source)
				best = *source;
	names_free(&pmus);
	return best;
}

int plan_open_trial(const struct event *event)
{
	union event_attr attr = event->attr;
	struct cpus cpus;
	int fd;

	attr.attr.size = sizeof(attr);
	attr.attr.disabled = 1;
	attr.attr.exclude_kernel |= geteuid() != 0;
	fd = kernel_open(&attr, 0, -1, -1);
	if (fd >= 0)
		return fd;
	return kernel_open(&attr, -1, pmu_cpus(&event->pmu, &cpus) ? cpus_next(&cpus, -1) : 0, -1);
}

/*
 * sysfs does not show which PMUs have an AUX area, so try to map one. rb_alloc_aux() fails with
 * EOPNOTSUPP if there is none, and with ENOMEM if the driver rejects the request.
 */
static bool has_aux_area(const struct event *event)
{
	struct event_pages pages = { 0 };
	int fd = event->attr.attr.type < PERF_TYPE_MAX ? -1 : plan_open_trial(event);
	bool has = fd >= 0 && pages_map_data(&pages, fd, kernel_page_size(), false) &&
		   (pages_map_aux(&pages, fd, 2 * kernel_page_size(), false) || errno == ENOMEM);

	/* EBUSY comes from exclusive_event_init(), and in practice only AUX PMUs are exclusive. */
	has |= fd < 0 && event->attr.attr.type >= PERF_TYPE_MAX && errno == EBUSY;
	pages_unmap(&pages);
	file_close(&fd);
	return has;
}

bool plan_pmu_has_aux(const struct pmu *pmu)
{
	return has_aux_area(&(struct event){ .pmu = *pmu, .attr.attr.type = pmu->type });
}

static bool read_events(const struct planning *planning)
{
	const struct record_options *options = planning->options;
	struct event_list *list = &planning->plan->list;
	const struct source *source =
		options->event_count || options->no_hardware ? NULL : plan_default_source();
	char text[64] = "cpu-clock";

	for (size_t i = 0; i < options->event_count; i++) {
		size_t first = list->count;

		if (!event_list_parse(list, options->events[i].text, planning->err))
			return false;
		for (size_t k = first; options->events[i].filter && k < list->count; k++)
			if (list->events[k].source || list->events[k].tracepoint[0] ||
			    list->count == first + 1)
				list->events[k].filter = must_strdup(options->events[i].filter);
	}
	if (options->event_count)
		return true;
	if (source)
		text_format(text, sizeof(text), "%s//%s", source->name,
			    options->kernel_only ? "k" : "u");
	if (!event_list_parse(list, text, planning->err))
		return false;
	/* Samples of the idle loop would only push real ones out of the buffer. */
	list->events[0].attr.attr.exclude_idle = !source;
	return true;
}

/* Moves the events that write hardware trace to the front. */
static bool find_source(const struct planning *planning)
{
	struct plan *plan = planning->plan;
	struct event *events = plan->list.events;

	for (size_t i = 0; i < plan->list.count; i++) {
		struct event event = events[i];

		if (!event.source && has_aux_area(&event))
			event.source = &raw_source;
		if (!event.source)
			continue;
		if (plan->source &&
		    (event.source != plan->source || strcmp(event.name, events[0].name) != 0 ||
		     event.pmu.type == events[0].pmu.type)) {
			error_set_usage(planning->err,
					"cannot record %s and %s together: both are trace hardware",
					events[0].name, event.name);
			return fail_remedy(planning->err,
					   "run one auxtop for each, on a ring of its own");
		}
		plan->source = event.source;
		memmove(&events[plan->trace_count + 1], &events[plan->trace_count],
			(i - plan->trace_count) * sizeof(event));
		events[plan->trace_count++] = event;
	}
	return true;
}

static bool has_sample_term(const struct plan *plan)
{
	for (size_t i = 0; i < plan->list.count; i++)
		if (plan->list.events[i].sample_size)
			return true;
	return false;
}

static bool add_default_sampler(const struct planning *planning)
{
	struct event_list trial = { 0 };
	const struct perf_event_attr *trace = &planning->plan->list.events[0].attr.attr;
	const char *modifier = trace->exclude_kernel ? ":u" : "";
	char text[32];
	int fd = -1;

	text_format(text, sizeof(text), "cycles%s", modifier);
	if (event_list_parse(&trial, text, planning->err))
		fd = plan_open_trial(&trial.events[0]);
	if (fd < 0)
		text_format(text, sizeof(text), "cpu-clock%s", modifier);
	file_close(&fd);
	event_list_free(&trial);
	notice(planning->listener, "trace is attached to samples of %s", text);
	return event_list_parse(&planning->plan->list, text, planning->err);
}

/*
 * The trace event must lead the group of the events whose samples carry its bytes
 * (perf_get_aux_event()).
 */
static bool group_samplers(const struct planning *planning)
{
	struct event_list *list = &planning->plan->list;
	bool by_term = has_sample_term(planning->plan), has_members = false;

	if (list->count == 1 && !add_default_sampler(planning))
		return false;
	if (!list->events[0].group)
		list->events[0].group = ++list->groups;
	for (size_t i = 1; i < list->count; i++)
		has_members |= list->events[i].group == list->events[0].group;
	for (size_t i = 1; i < list->count; i++) {
		struct event *event = &list->events[i];

		if (event->sample_size || (!has_members && !by_term && !event->has_sample_size))
			event->group = list->events[0].group;
		if (event->group != list->events[0].group ||
		    (event->has_sample_size && !event->sample_size))
			continue;
		if (!event->has_sample_size || planning->options->retuned_sample)
			event->sample_size = planning->options->sample_size;
		if (!event->sample_size && (!by_term || planning->options->mode == MODE_SAMPLE))
			event->sample_size = DEFAULT_SAMPLE;
	}
	if (has_sample_term(planning->plan))
		return true;
	error_set_usage(planning->err, "no event has samples that can carry the trace");
	return fail_remedy(planning->err, "set aux-sample-size above 0 on a sampling event");
}

static bool choose_mode(const struct planning *planning)
{
	const struct record_options *options = planning->options;
	struct plan *plan = planning->plan;
	struct error *err = planning->err;

	plan->mode = options->mode;
	if (has_sample_term(plan) && options->mode != MODE_SAMPLE && !options->retuned_mode) {
		if (options->mode_given) {
			error_set_usage(err, "aux-sample-size asks for sample mode, not %s mode",
					mode_name(options->mode));
			return fail_remedy(err, "leave out either the term, or -S and --mode");
		}
		plan->mode = MODE_SAMPLE;
	}
	if (plan->mode != MODE_SAMPLE) {
		for (size_t i = 0; i < plan->list.count; i++)
			plan->list.events[i].sample_size = 0;
		return true;
	}
	if (!plan->source || !plan->source->can_sample) {
		error_set_usage(err, "sample mode needs Intel PT, and the source is %s",
				plan->list.events[0].name);
		return fail_remedy(err,
				   "use snapshot or full mode, or -e '{intel_pt//u,cycles:u}'");
	}
	if (plan->list.events[0].sample_size) {
		error_set_usage(err, "aux-sample-size belongs on the event that takes the samples");
		return fail_remedy(err,
				   "write -e intel_pt//u -e branch-misses/aux-sample-size=8192/u");
	}
	return group_samplers(planning);
}

static void name_source(struct plan *plan)
{
	const struct event *first = &plan->list.events[0];
	size_t length =
		first->tracepoint[0] ? strlen(first->tracepoint) : strcspn(first->name, ":/");

	if (plan->source)
		text_copy(plan->source_name, sizeof(plan->source_name),
			  plan->source == &raw_source ? first->pmu.name : plan->source->name);
	else
		text_format(plan->source_name, sizeof(plan->source_name), "%.*s", (int)length,
			    first->name);
}

bool plan_events(const struct planning *planning)
{
	struct plan *plan = planning->plan;

	if (!read_events(planning) || !find_source(planning) || !choose_mode(planning))
		return false;
	name_source(plan);
	plan->tracing_data = tracepoint_formats(plan->list.events, plan->list.count);
	return true;
}
