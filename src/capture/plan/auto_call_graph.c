/*
 * Unwinding needs a copy of the stack in every sample, so a sample is about 100 times as large as
 * with frame pointers. The buffer must still hold a second of a busy thread, so it is made
 * larger and the rate is lowered. Only as a last resort is the copy made smaller.
 */
#include "capture/plan/auto_call_graph.h"

#include "arch/cpu.h"
#include "base/text.h"
#include "capture/plan/plan_memory.h"
#include "capture/plan/target_binaries.h"
#include "capture/system/kernel.h"

#define USUAL_BUFFER (16 * MIB)
#define FIXED_RATE_BUFFER (64 * MIB) /* the most that a rate given by the user may lead to */
#define ALL_BUFFERS (256 * MIB)      /* buffers grow beyond DEFAULT_BUFFER only within this total */

enum {
	USUAL_STACK = 16384,
	SMALL_STACK = 8192,
	SAMPLE_FIELDS = 512, /* with the registers and a typical kernel call chain */
	CHAIN_SAMPLE = 160,  /* with a dozen frames and no stack copy */
	MAX_RATE = 999,
	RATE_STEP = 50,
	GOOD_RATE = 99, /* a lower rate is accepted only if the machine allows no larger buffer */
	MIN_RATE = 20,
};

/* The samples per second that a busy thread causes. */
struct load {
	uint64_t fixed;       /* from events with a given rate; UNKNOWN if it cannot be foreseen */
	uint64_t free_events; /* the number of events whose rate is left to auxtop */
};

static struct load load_of(const struct plan *trial)
{
	struct load load = { 0 };

	for (size_t i = 0; i < trial->dummy; i++) {
		const struct perf_event_attr *attr = &trial->list.events[i].attr.attr;

		if (trial->list.events[i].has_default_rate)
			load.free_events++;
		else if (attr->freq)
			load.fixed += attr->sample_freq;
		else if (event_is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
			 event_is_software(attr, PERF_COUNT_SW_TASK_CLOCK))
			load.fixed += NS_PER_S / attr->sample_period + 1;
		else
			return (struct load){ .fixed = UNKNOWN };
	}
	return load;
}

/* A quarter of the buffer is left for context switches. */
static uint64_t samples_in(uint64_t buffer, uint64_t stack)
{
	return buffer / 4 * 3 / (stack + SAMPLE_FIELDS);
}

/* Returns the rate for the free events, or 0 if BUFFER would not hold a second. */
static uint64_t rate_for(struct load load, uint64_t buffer, uint64_t stack)
{
	uint64_t samples = samples_in(buffer, stack), rate;

	if (samples < load.fixed)
		return 0;
	rate = load.free_events ? min_u64((samples - load.fixed) / load.free_events, MAX_RATE)
				: MAX_RATE;
	/* A round rate could run in step with the target's own timers. */
	return rate < RATE_STEP ? rate : (rate + 1) / RATE_STEP * RATE_STEP - 1;
}

static bool can_lock(const struct plan *trial, const struct privileges *privileges, uint64_t buffer)
{
	uint64_t beside = trial->mode == MODE_FULL ? 0 : plan_records_size(trial, buffer, true);

	return trial->buffer_count * (buffer + beside + 2 * kernel_page_size()) <=
	       privileges->locked_limit;
}

static uint64_t choose_buffer(const struct plan *trial, const struct privileges *privileges,
			      struct load load, uint64_t stack)
{
	uint64_t buffer = load.fixed ? DEFAULT_BUFFER : USUAL_BUFFER;

	while (buffer < FIXED_RATE_BUFFER && rate_for(load, buffer, stack) < GOOD_RATE)
		buffer *= 2;
	while (buffer > trial->min_buffer &&
	       (buffer > trial->max_buffer || !can_lock(trial, privileges, buffer) ||
		(buffer > DEFAULT_BUFFER && buffer * trial->buffer_count > ALL_BUFFERS)))
		buffer /= 2;
	return buffer;
}

/* Sets the rate and sizes for unwinding. Returns false, and sets nothing, if none would do. */
static bool fit_unwinding(struct record_options *options, const struct plan *trial,
			  const struct privileges *privileges)
{
	struct load load = load_of(trial);
	uint32_t stack = options->stack_size ? options->stack_size : USUAL_STACK;
	bool size_given = options->buffer_size || options->data_size || options->snapshot_size;
	uint64_t buffer =
		size_given ? trial->buffer_size : choose_buffer(trial, privileges, load, stack);
	uint64_t min_rate = size_given ? GOOD_RATE : MIN_RATE, saved, rate;

	/* A snapshot that does not fit in the ring would be lost, however well it unwinds. */
	for (; !size_given && options->ring_quota && buffer > options->ring_quota; buffer /= 2)
		min_rate = GOOD_RATE;
	saved = trial->snapshot_size ? trial->snapshot_size : buffer;
	if (!options->stack_size && rate_for(load, saved, stack) < GOOD_RATE)
		stack = SMALL_STACK;
	rate = rate_for(load, saved, stack);
	if (rate < min_rate || buffer < 8 * (uint64_t)stack)
		return false;
	options->stack_size = stack;
	options->default_frequency = rate;
	/* plan_sizes() applies the memory limit to the usual size too, and tells the user. */
	options->default_buffer = buffer == trial->buffer_size ? 0 : buffer;
	return true;
}

static enum call_graph choose(struct record_options *options, const struct plan *trial,
			      const struct privileges *privileges)
{
	char *reason = options->call_graph_reason;
	size_t size = sizeof(options->call_graph_reason);

	if ((trial->cpu_wide && !trial->cgroup) || !cpu_unwind_registers() || options->kernel_only)
		return CALL_GRAPH_FRAME_POINTERS;
	if (!target_needs_unwinding(trial, &options->target, reason, size)) {
		options->finds_leaf_callers = true;
		return CALL_GRAPH_FRAME_POINTERS;
	}
	/* Beside hardware trace, the buffer and the rate are not those of the stacks. */
	if (trial->source || fit_unwinding(options, trial, privileges))
		return CALL_GRAPH_DWARF;
	text_append(reason, size, ", but the buffer would not hold a second of stack copies");
	return CALL_GRAPH_FRAME_POINTERS;
}

void auto_call_graph_choose(struct record_options *options, const struct privileges *privileges)
{
	bool asked = options->call_graph == CALL_GRAPH_AUTO;
	struct error ignored;
	struct plan trial;

	if (!asked && options->call_graph != CALL_GRAPH_DEFAULT)
		return;
	if (plan_make(&trial, options, privileges, &(struct listener){ 0 }, &ignored) &&
	    (asked || !trial.source))
		options->call_graph = choose(options, &trial, privileges);
	plan_free(&trial);
}

void auto_call_graph_halve_rate(struct plan *plan)
{
	if (plan->default_frequency < 2 * MIN_RATE)
		return;
	plan->default_frequency /= 2;
	for (size_t i = 0; i < plan->list.count; i++) {
		struct event *event = &plan->list.events[i];

		if (event->has_default_rate)
			event->attr.attr.sample_freq =
				min_u64(event->attr.attr.sample_freq, plan->default_frequency);
	}
}

uint64_t auto_call_graph_bytes_per_second(const struct plan *plan)
{
	uint64_t bytes = 0;

	for (size_t i = 0; !plan->source && i < plan->dummy; i++) {
		const struct perf_event_attr *attr = &plan->list.events[i].attr.attr;

		if (attr->freq)
			bytes += attr->sample_freq *
				 (event_is_unwound(attr) ? attr->sample_stack_user + SAMPLE_FIELDS
							 : CHAIN_SAMPLE);
	}
	return bytes;
}
