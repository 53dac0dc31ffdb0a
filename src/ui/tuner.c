#include "ui/tuner.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"

/* Longer than the delay before a held key repeats. */
#define SETTLE_NS (600 * NS_PER_MS)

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
	return knob_range(status, knob).most;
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

struct tuning tuner_goal(const struct tuner *tuner, const struct status *status)
{
	struct tuning goal = status->tuning;

	overlay(&goal, &tuner->sent);
	overlay(&goal, &tuner->wanted);
	goal.snapshot_size = min_u64(goal.snapshot_size, goal.buffer_size);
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
		error_set(err, "a snapshot takes the whole %s buffer already",
			  format_size(value).text);
		return fail_remedy(err, "+ makes the buffer larger");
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
		range.most = goal.buffer_size;
	if (up ? value >= range.most : value <= max_u64(range.least, 1))
		return refuse_step(knob, up, value, err);
	*knob_field(&tuner->wanted, knob) =
		up ? min_u64(value * 2, range.most) : max_u64(value / 2, range.least);
	tuner->due_ns = now_ns + SETTLE_NS;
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
			tuner->due_ns = now_ns + SETTLE_NS;
			return true;
		}
	}
	return fail(err, "%s has %s mode only", status->source, mode_name(mode));
}

static bool parse_mode(const char *word, const struct status *status, struct tuning *change,
		       struct error *err)
{
	change->has_mode = true;
	if (mode_parse(word, &change->mode) && status->limits.modes[change->mode])
		return true;
	error_set(err, "%s has no mode '%s'", status->source, word);
	for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
		if (status->limits.modes[mode])
			text_append(err->remedy, sizeof(err->remedy), "%s%s",
				    err->remedy[0] ? " or " : "choose ", mode_name(mode));
	}
	return false;
}

static bool parse_knob(enum knob knob, const char *word, const struct status *status,
		       struct tuning *change, struct error *err)
{
	struct size_range range = knob_range(status, knob);
	uint64_t *value = knob_field(change, knob);

	if (!check_applies(status, knob, err))
		return false;
	if (knob == KNOB_RATE)
		return parse_count(word, range.least, range.most, value, err);
	if (!parse_size(word, value, err))
		return false;
	if (knob == KNOB_SNAPSHOT)
		range.most = status->limits.buffer.most;
	if (*value && *value >= range.least && *value <= range.most)
		return true;
	error_set(err, "the %s cannot be %s", knobs[knob].noun, format_size(*value).text);
	return fail_remedy(err, "choose %s to %s", format_size(range.least).text,
			   format_size(range.most).text);
}

static bool parse_word(char *word, const struct status *status, struct tuning *change,
		       struct error *err)
{
	char *value = strchr(word, '=');

	if (!value)
		return parse_knob(KNOB_BUFFER, word, status, change, err);
	*value++ = '\0';
	if (strcmp(word, "mode") == 0)
		return parse_mode(value, status, change, err);
	for (enum knob knob = 0; knob < KNOB_COUNT; knob++) {
		if (strcmp(word, knobs[knob].name) == 0)
			return parse_knob(knob, value, status, change, err);
	}
	error_set(err, "there is no setting '%s'", word);
	return fail_remedy(err, "use buffer, snapshot, %s or mode", knob_name(sample_knob(status)));
}

/* Ends the first setting in TEXT, and returns the rest. A unit may stand apart: "8 MB". */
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
		if (!parse_word(word, status, &change, err))
			return false;
	}
	overlay(&tuner->wanted, &change);
	tuner->due_ns = now_ns;
	return true;
}

bool tuner_take(struct tuner *tuner, const struct status *status, struct tuning *change)
{
	struct tuning before = status->tuning;
	bool changes;

	overlay(&before, &tuner->sent);
	*change = tuner->wanted;
	changes = change->has_mode = change->has_mode && change->mode != before.mode;
	for (enum knob knob = 0; knob < KNOB_COUNT; knob++) {
		uint64_t *value = knob_field(change, knob);
		/* Left out, a snapshot size might follow the buffer's. */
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

void tuner_follow(struct tuner *tuner, const struct status *status)
{
	if (!status->pending_changes)
		tuner->sent = (struct tuning){ 0 };
}
