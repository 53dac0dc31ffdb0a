// SPDX-License-Identifier: GPL-2.0
/* Registers a PMU with the perf core for the chosen model. */
#include "fakeaux.h"

#define MAX_UNITS 4

static char *mode = "pt", *name, *cpumasks;
static unsigned long copy_aux;
static bool executed;
module_param(mode, charp, 0444);
MODULE_PARM_DESC(mode, "pt, bts, spe, etr, etf or trbe");
module_param(executed, bool, 0444);
MODULE_PARM_DESC(executed, "pt: trace what user space executes; needs run-guest -x");
module_param(name, charp, 0444);
MODULE_PARM_DESC(name, "PMU name (default: the real driver's)");
module_param(cpumasks, charp, 0444);
MODULE_PARM_DESC(cpumasks, "spe: a PMU for each CPU list, as in 0-1:2,3");
module_param(copy_aux, ulong, 0400);
MODULE_PARM_DESC(copy_aux, "address of perf_output_copy_aux(); enables AUX sampling");

static const struct model *const models[] = {
	&pt_model, &bts_model, &spe_model, &etr_model, &etf_model, &trbe_model,
};
const struct model *model;
static struct unit units[MAX_UNITS];
static int unit_count;

int allow_kernel(void)
{
	return perfmon_capable() ? 0 : -EACCES;
}

static bool can_trace(struct perf_event *event, int cpu)
{
	return cpumask_test_cpu(cpu, &container_of(event->pmu, struct unit, pmu)->cpus);
}

static int init_event(struct perf_event *event)
{
	int error;

	if (event->attr.type != event->pmu->type ||
	    (event->cpu >= 0 && !can_trace(event, event->cpu)))
		return -ENOENT;
	error = model->check_event ? model->check_event(event) : 0;
	if (!error && !event->parent)
		note_event(event);
	return error;
}

static int add_event(struct perf_event *event, int flags)
{
	struct tracer *tracer = this_tracer();

	if (!can_trace(event, smp_processor_id()))
		return -ENOENT;
	if (tracer->event)
		return -EBUSY;
	tracer->event = event;
	event->hw.state = PERF_HES_STOPPED;
	if (flags & PERF_EF_START) {
		tracer_start(event, 0);
		if (event->hw.state) {
			tracer->event = NULL;
			return -EINVAL;
		}
	}
	return 0;
}

static void delete_event(struct perf_event *event, int flags)
{
	tracer_stop(event, PERF_EF_UPDATE);
	this_tracer()->event = NULL;
}

static void read_event(struct perf_event *event)
{
}

static long sample_aux(struct perf_event *event, struct perf_output_handle *out, unsigned long size)
{
	long (*copy)(struct perf_output_handle *, struct perf_output_handle *, unsigned long,
		     unsigned long) = (void *)copy_aux;
	struct tracer *tracer = this_tracer();
	struct stream *stream;

	if (!tracer->buffer || !tracer->buffer->overwrite)
		return 0;
	tracer_catch_up(tracer);
	if (model->flush)
		model->flush(tracer);
	stream = tracer->buffer->stream;
	return copy(&tracer->handle, out, stream->position + stream->size - size, stream->position);
}

static u8 *map_pages(void **addresses, int count)
{
	struct page **pages = kvmalloc_array(count, sizeof(*pages), GFP_KERNEL);
	u8 *base;
	int i;

	if (!pages)
		return NULL;
	for (i = 0; i < count; i++)
		pages[i] = virt_to_page(addresses[i]);
	base = vmap(pages, count, VM_MAP, PAGE_KERNEL);
	kvfree(pages);
	return base;
}

static void *setup_aux(struct perf_event *event, void **addresses, int count, bool overwrite)
{
	struct buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	struct page *first = virt_to_page(addresses[0]);

	if (!buffer)
		return NULL;
	buffer->base = map_pages(addresses, count);
	buffer->size = (unsigned long)count << PAGE_SHIFT;
	buffer->block_size = PAGE_SIZE << (PagePrivate(first) ? page_private(first) : 0);
	buffer->overwrite = overwrite;
	if (!buffer->base || (model->setup && model->setup(buffer, event))) {
		vunmap(buffer->base);
		kfree(buffer);
		return NULL;
	}
	if (!buffer->stream) {
		buffer->stream = &buffer->own_stream;
		stream_init(buffer->stream, buffer->base,
			    rounddown(buffer->size, model->cell_size));
	}
	return buffer;
}

static void free_aux(void *private)
{
	struct buffer *buffer = private;

	if (buffer->stream == &buffer->own_stream)
		stream_exit(buffer->stream);
	if (model->release)
		model->release(buffer);
	vunmap(buffer->base);
	kfree(buffer);
}

/* cpu_list is NULL for all CPUs. */
static int register_unit(const char *cpu_list)
{
	struct unit *unit = &units[unit_count];
	int error;

	if (unit_count == MAX_UNITS)
		return -E2BIG;
	unit->index = unit_count;
	cpumask_copy(&unit->cpus, cpu_present_mask);
	if (cpu_list && cpulist_parse(cpu_list, &unit->cpus))
		return -EINVAL;
	if (name)
		strscpy(unit->name, name, sizeof(unit->name));
	else
		snprintf(unit->name, sizeof(unit->name), model->pmu_name, unit->index);
	unit->pmu = (struct pmu){
		.module = THIS_MODULE,
		.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE | model->capabilities,
		.task_ctx_nr = perf_sw_context,
		.event_init = init_event,
		.add = add_event,
		.del = delete_event,
		.start = tracer_start,
		.stop = tracer_stop,
		.read = read_event,
		.setup_aux = setup_aux,
		.free_aux = free_aux,
		.snapshot_aux = model->samples_aux && copy_aux ? sample_aux : NULL,
		.nr_addr_filters = model->filter_count ? model->filter_count() : 0,
		.addr_filters_validate = model->check_filters,
		.addr_filters_sync = note_filters,
	};
	error = perf_pmu_register(&unit->pmu, unit->name, -1);
	if (error)
		return error;
	unit_count++;
	model->describe(unit);
	return files_error();
}

static void unload(void)
{
	remove_files();
	while (unit_count)
		perf_pmu_unregister(&units[--unit_count].pmu);
	truth_exit();
}

static int __init load(void)
{
	char *cpu_lists = cpumasks;
	int i, error;

	for (i = 0; i < ARRAY_SIZE(models); i++)
		if (!strcmp(mode, models[i]->mode))
			model = models[i];
	if (executed)
		model = IS_ENABLED(CONFIG_X86_64) && model == &pt_model ? &executed_pt_model : NULL;
	if (!model)
		return -EINVAL;
	tracers_init();
	error = (model->probe ? model->probe() : 0) ?: truth_init();
	if (error)
		return error;
	do {
		error = register_unit(strsep(&cpu_lists, ":"));
	} while (!error && cpu_lists);
	if (error)
		unload();
	return error;
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("Model AUX-area PMU for tests");
MODULE_LICENSE("GPL");
