/* Parses, applies and describes changes to the settings of a running recording. */
#include "app/control/tuning.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "capture/plan/auto_call_graph.h"

bool tuning_parse(const char *word, struct tuning *tuning, struct error *err)
{
	const char *value = word + strcspn(word, "=");

	value += *value != '\0';
	if (text_starts(word, "buffer="))
		return parse_capacity(value, &tuning->buffer_size, err);
	if (text_starts(word, "snapshot="))
		return parse_capacity(value, &tuning->snapshot_size, err);
	if (text_starts(word, "sample="))
		return parse_capacity(value, &tuning->sample_size, err);
	if (text_starts(word, "rate="))
		return parse_frequency(value, &tuning->frequency, err);
	if (text_starts(word, "mode=") && mode_parse(value, &tuning->mode)) {
		tuning->has_mode = true;
		return true;
	}
	error_set_usage(err, "'%s' is not a setting", word);
	return fail_remedy(err, "write buffer=SIZE, snapshot=SIZE, sample=SIZE, rate=HZ, or "
				"mode=snapshot, sample or full");
}

bool tuning_apply(const struct tuning *tuning, const struct plan *plan,
		  struct record_options *options, struct error *err)
{
	struct tuning_limits limits = tuning_limits_of_plan(plan);

	if (tuning->sample_size && !limits.sample.max) {
		error_set(err, "%s has no sample size", plan->source_name);
		return fail_remedy(err, plan->source
						? "only Intel PT attaches trace to samples"
						: "change how often stacks are sampled: rate=HZ");
	}
	if (tuning->frequency && !limits.frequency.max) {
		error_set(err, "%s has no sampling rate", plan->source_name);
		return fail_remedy(err, plan->source ? "rate= applies only to sampled stacks"
						     : "rate= leaves events with a fixed period as "
						       "they are; start a new recording with -F");
	}
	if (tuning->buffer_size)
		options->buffer_size = tuning->buffer_size;
	if (tuning->snapshot_size)
		options->snapshot_size = tuning->snapshot_size;
	/*
	 * A snapshot size that covers the whole buffer keeps doing so when the buffer is resized.
	 */
	if (tuning->snapshot_size
		    ? options->snapshot_size == options->buffer_size
		    : options->snapshot_size >= min_u64(options->buffer_size, plan->buffer_size))
		options->snapshot_size = 0;
	if (tuning->sample_size) {
		options->sample_size = tuning->sample_size;
		options->retuned_sample = true;
	}
	if (tuning->frequency)
		options->retuned_frequency = tuning->frequency;
	if (tuning->has_mode) {
		options->mode = tuning->mode;
		options->retuned_mode = true;
	}
	return true;
}

/* Returns the rate of the first event that samples stacks by frequency, or 0 if there is none. */
static uint64_t sampling_rate(const struct plan *plan)
{
	for (size_t i = 0; !plan->source && i < plan->list.count; i++)
		if (plan->list.events[i].attr.attr.freq)
			return plan->list.events[i].attr.attr.sample_freq;
	return 0;
}

struct tuning tuning_of_plan(const struct plan *plan)
{
	return (struct tuning){
		.buffer_size = plan->buffer_size,
		.snapshot_size = plan->snapshot_size ? plan->snapshot_size : plan->buffer_size,
		.sample_size = plan->source && plan->source->can_sample ? plan->sample_size : 0,
		.frequency = sampling_rate(plan),
		.has_mode = true,
		.mode = plan->mode,
	};
}

struct tuning_limits tuning_limits_of_plan(const struct plan *plan)
{
	struct tuning_limits limits = { .buffer = { plan->min_buffer, plan->max_buffer },
					.snapshot = { MIN_SNAPSHOT, plan->buffer_size },
					.modes = { [MODE_SNAPSHOT] = true, [MODE_FULL] = true } };

	if (plan->source && plan->source->can_sample) {
		limits.sample = (struct size_range){ MIN_SAMPLE,
						     min_u64(LARGEST_SAMPLE, plan->buffer_size) };
		limits.modes[MODE_SAMPLE] = true;
	}
	if (sampling_rate(plan))
		limits.frequency = (struct size_range){ 1, plan->max_frequency };
	return limits;
}

void tuning_describe(const struct plan *plan, char *out, size_t size)
{
	struct tuning tuning = tuning_of_plan(plan);

	text_format(out, size, "buffer %s, snapshot %s", format_size(tuning.buffer_size).text,
		    format_size(tuning.snapshot_size).text);
	if (tuning.sample_size)
		text_append(out, size, ", sample %s", format_size(tuning.sample_size).text);
	if (tuning.frequency)
		text_append(out, size, ", sampling at %" PRIu64 " Hz", tuning.frequency);
	text_append(out, size, ", %s mode", mode_name(tuning.mode));
}

bool tuning_warn(const struct tuning *change, const struct plan *plan, char *out, size_t size)
{
	uint64_t needed = auto_call_graph_bytes_per_second(plan);
	/* Stack copies make a buffer of an ordinary size too small, which a user may not expect. */
	bool matters = change->frequency ||
		       (change->buffer_size && event_is_unwound(&plan->list.events[0].attr.attr));

	if (!matters || plan->mode != MODE_SNAPSHOT || plan->buffer_size >= needed)
		return false;
	text_format(out, size,
		    "the buffer now holds only about %" PRIu64
		    " ms of a busy thread; for a second, "
		    "lower the rate or set buffer=%s",
		    max_u64(1000 * plan->buffer_size / needed, 1),
		    format_size(power_of_two_above(needed)).text);
	return true;
}
