/* Chooses and checks the sizes of buffers, snapshots and samples. */
#include <inttypes.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/plan/plan_memory.h"
#include "capture/plan/plan_steps.h"
#include "capture/system/kernel.h"

enum {
	LARGEST_TRACEPOINT = 8192,
	SAMPLE_FIELDS = 512, /* a sample without its stack, call chain and trace */
	PSB_MARGIN = 256,    /* a sample must exceed the PSB period by this much to contain a PSB */
};

static bool refuse_size(struct error *err, const char *what, uint64_t size, uint64_t min,
			uint64_t max)
{
	error_set_usage(err, "a %s of %s is too %s", what, format_size(size).text,
			size < min ? "small" : "large");
	return fail_remedy(err, "choose from %s to %s", format_size(min).text,
			   format_size(max).text);
}

/* perf_mmap() accepts only a power of two of pages. */
static uint64_t round_area(const struct planning *planning, const char *what, uint64_t size,
			   uint64_t min)
{
	uint64_t rounded = max_u64(power_of_two_above(size), min);

	if (rounded != size)
		notice(planning->listener, "the %s of %" PRIu64 " bytes is rounded up to %s", what,
		       size, format_size(rounded).text);
	return rounded;
}

static bool size_samples(const struct planning *planning)
{
	struct plan *plan = planning->plan;
	uint64_t largest = 0, period;

	plan->sample_size =
		planning->options->sample_size ? planning->options->sample_size : DEFAULT_SAMPLE;
	if (plan->sample_size < MIN_SAMPLE || plan->sample_size > LARGEST_SAMPLE)
		return refuse_size(planning->err, "sample", plan->sample_size, MIN_SAMPLE,
				   LARGEST_SAMPLE);
	for (size_t i = 0; i < plan->list.count; i++) {
		struct event *event = &plan->list.events[i];
		uint64_t size = event->sample_size / 8 * 8;

		if (!event->sample_size)
			continue;
		if (size < MIN_SAMPLE || event->sample_size > LARGEST_SAMPLE)
			return refuse_size(planning->err, "sample", event->sample_size, MIN_SAMPLE,
					   LARGEST_SAMPLE);
		if (size != event->sample_size)
			notice(planning->listener,
			       "the sample of %" PRIu64 " bytes is rounded down to %" PRIu64,
			       event->sample_size, size);
		event->attr.attr.sample_type |= PERF_SAMPLE_AUX;
		event->attr.attr.aux_sample_size = (uint32_t)size;
		largest = max_u64(largest, size);
	}
	if (!largest)
		return true;
	plan->sample_size = largest;
	period = plan->source->sync_period(&plan->list.events[0]);
	if (largest <= period + PSB_MARGIN)
		warning(planning->listener,
			"a sample of %s may hold no sync point, because the PSB period is %s; "
			"make it larger than %" PRIu64 " bytes, or lower psb_period",
			format_size(largest).text, format_size(period).text, period + PSB_MARGIN);
	return true;
}

static uint64_t largest_sample(const struct plan *plan)
{
	uint64_t frames = 127, largest = 0;

	file_read_number(&frames, 10, "/proc/sys/kernel/perf_event_max_stack");
	for (size_t i = 0; i < plan->list.count; i++) {
		const struct event *event = &plan->list.events[i];

		largest = max_u64(largest, (uint64_t)event->attr.attr.sample_stack_user +
						   event->attr.attr.aux_sample_size +
						   (event->tracepoint[0] ? LARGEST_TRACEPOINT : 0));
	}
	return min_u64(largest + 8 * frames + SAMPLE_FIELDS, UINT16_MAX);
}

static uint64_t count_buffers(const struct planning *planning)
{
	const struct target *target = &planning->options->target;
	const struct plan *plan = planning->plan;
	uint64_t threads = target->tid_count;
	struct ids pids;

	if (!plan->per_thread)
		return cpus_count(&plan->cpus);
	pids = plan_processes(plan, target, NULL);
	for (size_t i = 0; i < pids.count; i++) {
		struct ids tids = proc_threads(pids.ids[i]);

		threads += tids.count;
		ids_free(&tids);
	}
	ids_free(&pids);
	return max_u64(threads, 1) * max_u64(plan->trace_count, 1);
}

static bool fits_in_memory(const struct plan *plan, uint64_t size)
{
	return plan_memory_needed(plan, size, plan->buffer_count) <= plan->memory.bytes;
}

/* Sets the limits that come from the kernel and the driver. */
static void find_limits(struct plan *plan)
{
	plan->largest_sample = largest_sample(plan);
	plan->min_buffer = plan->source ? plan->source->min_pages * kernel_page_size()
					: max_u64(power_of_two_above(4 * plan->largest_sample),
						  kernel_page_size());
	plan->min_buffer = max_u64(plan->min_buffer, plan->sink.min_pages * kernel_page_size());
	plan->max_buffer = LARGEST_BUFFER;
	if (plan->source && plan->source->max_overwritten && plan->mode == MODE_SNAPSHOT)
		plan->max_buffer = min_u64(plan->max_buffer, plan->source->max_overwritten);
}

/* Lowers the largest buffer to what fits in memory, which may be less than the smallest. */
static void limit_by_memory(const struct planning *planning)
{
	const struct memory_limit *given = &planning->options->memory;
	struct plan *plan = planning->plan;

	plan->memory = given->bytes ? *given : memory_limit_find("");
	plan->locking_limited = planning->privileges->locked_limit != UNKNOWN;
	plan->buffer_count = count_buffers(planning);
	plan->compact = true;
	plan_waits(planning);
	while (plan->max_buffer >= plan->min_buffer && !fits_in_memory(plan, plan->max_buffer))
		plan->max_buffer /= 2;
}

/* Refuses buffers of SIZE because of the memory limit. */
static bool refuse_memory(const struct planning *planning, uint64_t size)
{
	const struct plan *plan = planning->plan;
	struct error *err = planning->err;
	bool some_fit = plan->max_buffer >= plan->min_buffer;

	size = some_fit ? size : plan->min_buffer;
	error_set(err,
		  "%s of %s is too large: for %" PRIu64 " %s%s, the recording can need %s with its "
		  "snapshots, and the limit is %s, %s",
		  some_fit ? "a buffer" : "even a buffer", format_size(size).text,
		  plan->buffer_count, plan->per_thread ? "thread" : "CPU",
		  plan->buffer_count > 1 ? "s" : "",
		  format_size(plan_memory_needed(plan, size, plan->buffer_count)).text,
		  format_size(plan->memory.bytes).text, plan->memory.reason);
	err->usage = some_fit;
	if (some_fit)
		return fail_remedy(err, "choose from %s to %s", format_size(plan->min_buffer).text,
				   format_size(plan->max_buffer).text);
	return fail_remedy(err, "%s, or make more memory available",
			   plan->data_size    ? "lower the first size of -m"
			   : plan->per_thread ? "leave --per-thread out, name fewer threads with -t"
					      : "trace fewer CPUs with -C");
}

static bool size_data_area(const struct planning *planning)
{
	uint64_t size = planning->options->data_size;

	if (!planning->plan->source || !size)
		return true;
	if (size > LARGEST_BUFFER)
		return refuse_size(planning->err, "data area", size, kernel_page_size(),
				   LARGEST_BUFFER);
	planning->plan->data_size = round_area(planning, "data area", size, kernel_page_size());
	return true;
}

static bool size_buffer(const struct planning *planning)
{
	const struct record_options *options = planning->options;
	struct plan *plan = planning->plan;
	/*
	 * Sampled stacks have no AUX area, so their buffer is the data area: the first size of -m.
	 */
	uint64_t size =
		options->buffer_size || plan->source ? options->buffer_size : options->data_size;
	uint64_t driver_max;

	find_limits(plan);
	driver_max = plan->max_buffer;
	limit_by_memory(planning);
	plan->may_shrink = options->may_shrink || (!size && !options->snapshot_size);
	if (!size && options->snapshot_size)
		size = max_u64(power_of_two_above(options->snapshot_size), plan->min_buffer);
	if (!size)
		size = min_u64(options->default_buffer ? options->default_buffer : DEFAULT_BUFFER,
			       driver_max);
	if (plan->max_buffer < plan->min_buffer)
		return refuse_memory(planning, size);
	if (size > driver_max)
		return refuse_size(planning->err, "buffer", size, plan->min_buffer,
				   plan->max_buffer);
	if (size > plan->max_buffer && !plan->may_shrink)
		return refuse_memory(planning, power_of_two_above(size));
	if (size > plan->max_buffer) {
		size = plan->max_buffer;
		notice(planning->listener,
		       "buffers are %s, so that %" PRIu64
		       " of them and their snapshots fit in %s, %s",
		       format_size(size).text, plan->buffer_count,
		       format_size(plan->memory.bytes).text, plan->memory.reason);
	}
	plan->buffer_size = round_area(planning, "buffer", size, plan->min_buffer);
	/* Use the usual data areas and histories if there is room for them. */
	plan->compact = false;
	plan->compact = !fits_in_memory(plan, plan->buffer_size);
	return true;
}

bool plan_sizes(const struct planning *planning)
{
	struct plan *plan = planning->plan;
	struct error *err = planning->err;

	if (!size_samples(planning) || !size_data_area(planning) || !size_buffer(planning))
		return false;
	plan->snapshot_size = planning->options->snapshot_size;
	if (plan->may_shrink && plan->snapshot_size > plan->buffer_size)
		plan->snapshot_size = 0;
	if (plan->snapshot_size &&
	    (plan->snapshot_size < MIN_SNAPSHOT || plan->snapshot_size > plan->buffer_size)) {
		refuse_size(err, "snapshot", plan->snapshot_size, MIN_SNAPSHOT, plan->buffer_size);
		return fail_remedy(err, "%s, the size of the buffer", err->remedy);
	}
	if (plan->mode != MODE_SAMPLE)
		return true;
	if (plan->sample_size > plan->buffer_size) {
		error_set_usage(err, "a sample of %s is larger than the buffer of %s",
				format_size(plan->sample_size).text,
				format_size(plan->buffer_size).text);
		return fail_remedy(err, "choose a smaller sample or a larger buffer");
	}
	if (plan->data_size && plan->data_size < 2 * plan->sample_size) {
		error_set_usage(err, "a data area of %s cannot hold two samples of %s",
				format_size(plan->data_size).text,
				format_size(plan->sample_size).text);
		return fail_remedy(err, "raise the first size of -m, or leave it out");
	}
	plan->min_buffer = max_u64(plan->min_buffer, power_of_two_above(plan->sample_size));
	return true;
}
