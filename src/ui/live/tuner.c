#include "ui/live/tuner.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

/* This is longer than the usual delay before a held key starts to repeat. */
#define DEBOUNCE_NS (600 * NS_PER_MS)

#define MODE_COUNT (MODE_FULL + 1U)

static const struct {
	const char *name;
	const char *noun;
} knobs[KNOB_COUNT] = {
	{ "buffer", "buffer size" },
	{ "snapshot", "snapshot size" },
	{ "sample", "sample size" },
	{ "rate", "sampling rate" },
};

const char *knob_name(enum knob knob)
{
	return knobs[knob].name;
}

static uint64_t *knob_field(struct tuning *tuning, enum knob knob)
{
	uint64_t *fields[] = { &tuning->buffer_size, &tuning->snapshot_size, &tuning->sample_size,
			       &tuning->frequency };

	return fields[knob];
}

uint64_t knob_value(const struct tuning *tuning, enum knob knob)
{
	struct tuning copy = *tuning;

	return *knob_field(&copy, knob);
}

struct figure knob_figure(enum knob knob, uint64_t value)
{
	struct figure figure = format_size(value);

	if (knob == KNOB_RATE)
		text_format(figure.text, sizeof(figure.text), "%" PRIu64 " Hz", value);
	return figure;
}

static struct size_range knob_range(const struct status *status, enum knob knob)
{
	const struct tuning_limits *limits = &status->limits;
	struct size_range ranges[] = { limits->buffer, limits->snapshot, limits->sample,
				       limits->frequency };

	return ranges[knob];
}

bool knob_applies(const struct status *status, enum knob knob)
{
	return knob_range(status, knob).max;
}

enum knob sample_knob(const struct status *status)
{
	return status->sampled ? KNOB_RATE : KNOB_SAMPLE;
}

static void overlay(struct tuning *tuning, const struct tuning *change)
{
	for (enum knob knob = 0; knob < KNOB_COUNT; knob++) {
		if (knob_value(change, knob))
			*knob_field(tuning, knob) = knob_value(change, knob);
	}
	if (change->has_mode) {
		tuning->has_mode = true;
		tuning->mode = change->mode;
	}
}

/* Applies CHANGE as the recorder will: a snapshot size that covers the whole buffer follows it. */
static void predict(struct tuning *tuning, const struct tuning *change)
{
	bool follows = tuning->snapshot_size >= tuning->buffer_size && !change->snapshot_size;

	overlay(tuning, change);
	if (follows || tuning->snapshot_size > tuning->buffer_size)
		tuning->snapshot_size = tuning->buffer_size;
}

struct tuning tuner_goal(const struct tuner *tuner, const struct status *status)
{
	struct tuning goal = status->tuning;

	predict(&goal, &tuner->sent);
	predict(&goal, &tuner->wanted);
	return goal;
}

static bool check_applies(const struct status *status, enum knob knob, struct error *err)
{
	if (knob_applies(status, knob))
		return true;
	return fail(err, "the %s does not apply to %s", knobs[knob].noun, status->source);
}

static bool refuse_step(enum knob knob, bool up, uint64_t value, struct error *err)
{
	if (knob == KNOB_SNAPSHOT && up) {
		error_set(err, "a snapshot already covers the whole %s buffer",
			  format_size(value).text);
		return fail_remedy(err, "press + to enlarge the buffer");
	}
	return fail(err, "the %s cannot go %s %s", knobs[knob].noun, up ? "above" : "below",
		    knob_figure(knob, value).text);
}

bool tuner_step(struct tuner *tuner, const struct status *status, enum knob knob, bool up,
		uint64_t now_ns, struct error *err)
{
	struct tuning goal = tuner_goal(tuner, status);
	struct size_range range = knob_range(status, knob);
	uint64_t value = knob_value(&goal, knob);

	if (!check_applies(status, knob, err))
		return false;
	if (!value) {
		error_set(err, "no %s is set", knobs[knob].noun);
		return fail_remedy(err, "press = and type %s=VALUE", knobs[knob].name);
	}
	if (knob == KNOB_SNAPSHOT)
		range.max = goal.buffer_size;
	if (up ? value >= range.max : value <= max_u64(range.min, 1))
		return refuse_step(knob, up, value, err);
	*knob_field(&tuner->wanted, knob) =
		up ? min_u64(value * 2, range.max) : max_u64(value / 2, range.min);
	tuner->due_ns = now_ns + DEBOUNCE_NS;
	return true;
}

bool tuner_next_mode(struct tuner *tuner, const struct status *status, uint64_t now_ns,
		     struct error *err)
{
	enum mode mode = tuner_goal(tuner, status).mode;

	for (unsigned step = 1; step < MODE_COUNT; step++) {
		enum mode next = (mode + step) % MODE_COUNT;

		if (status->limits.modes[next]) {
			overlay(&tuner->wanted, &(struct tuning){ .has_mode = true, .mode = next });
			tuner->due_ns = now_ns + DEBOUNCE_NS;
			return true;
		}
	}
	return fail(err, "%s supports only %s mode", status->source, mode_name(mode));
}

static bool check_mode(const struct status *status, enum mode wanted, struct error *err)
{
	if (status->limits.modes[wanted])
		return true;
	error_set(err, "%s has no %s mode", status->source, mode_name(wanted));
	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		if (status->limits.modes[mode])
			text_append(err->remedy, sizeof(err->remedy), "%s%s",
				    err->remedy[0] ? " or " : "choose ", mode_name(mode));
	}
	return false;
}

static bool check_knob(const struct status *status, const struct tuning *goal, enum knob knob,
		       uint64_t value, struct error *err)
{
	struct size_range range = knob_range(status, knob);

	if (!check_applies(status, knob, err))
		return false;
	if (knob == KNOB_SNAPSHOT)
		range.max = goal->buffer_size;
	if (value >= range.min && value <= range.max)
		return true;
	error_set(err, "the %s cannot be %s", knobs[knob].noun, knob_figure(knob, value).text);
	return fail_remedy(err, "choose %s to %s", knob_figure(knob, range.min).text,
			   knob_figure(knob, range.max).text);
}

/* The recorder makes the same checks, but by then the prompt has closed and the text is lost. */
static bool check_change(const struct tuner *tuner, const struct status *status,
			 const struct tuning *change, struct error *err)
{
	struct tuning goal = tuner_goal(tuner, status);

	overlay(&goal, change);
	for (enum knob knob = 0; knob < KNOB_COUNT; knob++) {
		uint64_t value = knob_value(change, knob);

		if (value && !check_knob(status, &goal, knob, value, err))
			return false;
	}
	return !change->has_mode || check_mode(status, change->mode, err);
}

/*
 * Terminates the first setting in TEXT, and returns the rest. A space may precede a unit: "8 MB".
 */
static char *split_setting(char *text)
{
	char *gap = text + strcspn(text, " ");

	while (*gap) {
		char *next = gap + strspn(gap, " ");
		size_t length = strcspn(next, " ");

		if (!length || memchr(next, '=', length)) {
			*gap = '\0';
			return next;
		}
		gap = next + length;
	}
	return gap;
}

bool tuner_type(struct tuner *tuner, const struct status *status, const char *text, uint64_t now_ns,
		struct error *err)
{
	struct tuning change = { 0 };
	char words[256];

	text_copy(words, sizeof(words), text + strspn(text, " "));
	for (char *word = words, *rest; *word; word = rest) {
		rest = split_setting(word);
		if (strchr(word, '=') ? !tuning_parse(word, &change, err)
				      : !parse_capacity(word, &change.buffer_size, err))
			return false;
	}
	if (change.frequency == HIGHEST_FREQUENCY && knob_applies(status, KNOB_RATE))
		change.frequency = status->limits.frequency.max;
	if (!check_change(tuner, status, &change, err))
		return false;
	overlay(&tuner->wanted, &change);
	tuner->due_ns = now_ns;
	return true;
}

bool tuner_take(struct tuner *tuner, const struct status *status, struct tuning *change)
{
	struct tuning before = status->tuning;
	bool changes;

	predict(&before, &tuner->sent);
	*change = tuner->wanted;
	if (change->snapshot_size)
		change->snapshot_size = tuner_goal(tuner, status).snapshot_size;
	changes = change->has_mode = change->has_mode && change->mode != before.mode;
	for (enum knob knob = 0; knob < KNOB_COUNT; knob++) {
		uint64_t *value = knob_field(change, knob);
		/* If it were omitted, the snapshot size might follow the new buffer size. */
		bool matters = knob == KNOB_SNAPSHOT && change->buffer_size;

		if (*value == knob_value(&before, knob) && !matters)
			*value = 0;
		changes |= *value != 0;
	}
	overlay(&tuner->sent, change);
	tuner->wanted = (struct tuning){ 0 };
	tuner->due_ns = 0;
	return changes;
}

bool tuner_keeps_buffers(const struct tuner *tuner)
{
	const struct tuning *wanted = &tuner->wanted;

	return !wanted->buffer_size && !wanted->sample_size && !wanted->frequency &&
	       !wanted->has_mode;
}

void tuner_update(struct tuner *tuner, const struct status *status)
{
	if (!status->pending_changes)
		tuner->sent = (struct tuning){ 0 };
}
