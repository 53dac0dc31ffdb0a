#include "capture/triggers/trigger.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"

static const struct {
	const char *word;
	const char *form;
} kinds[] = {
	[TRIGGER_EVERY] = { "every", "every:TIME, of 1ms or more" },
	[TRIGGER_FILL] = { "fill", "fill:PERCENT%, from 1 to 99" },
	[TRIGGER_CALL] = { "call", "call:FUNCTION[@OBJECT]" },
	[TRIGGER_SLOW] = { "slow", "slow:TIME:FUNCTION[@OBJECT], as in slow:2ms:on_order" },
	[TRIGGER_TRACEPOINT] = { "tracepoint", "tracepoint:GROUP:NAME[:FILTER]" },
	[TRIGGER_CRASH] = { "crash", "crash" },
	[TRIGGER_EXIT] = { "exit", "exit" },
	[TRIGGER_LOOP] = { "loop", "loop:TIME, as in loop:50ms" },
	[TRIGGER_SYSCALL] = { "syscall", "syscall:TIME[:NAME,...], as in syscall:20ms:fsync" },
	[TRIGGER_RUNQUEUE] = { "runqueue", "runqueue:TIME, as in runqueue:10ms" },
	[TRIGGER_STUCK] = { "stuck", "stuck:TIME:FUNCTION[@OBJECT], as in stuck:1s:on_order" },
	[TRIGGER_USDT] = { "usdt", "usdt:PROVIDER:NAME[@OBJECT]" },
	[TRIGGER_BETWEEN] = { "between", "between:TIME:POINT..POINT, where a POINT is "
					 "FUNCTION[@OBJECT] or usdt:PROVIDER:NAME[@OBJECT]" },
};

bool trigger_is_on_function(const struct trigger_spec *spec)
{
	return spec->kind == TRIGGER_CALL || spec->kind == TRIGGER_SLOW ||
	       spec->kind == TRIGGER_STUCK || spec->kind == TRIGGER_USDT ||
	       spec->kind == TRIGGER_BETWEEN;
}

bool trigger_is_on_kernel(const struct trigger_spec *spec)
{
	return spec->kind == TRIGGER_LOOP || spec->kind == TRIGGER_SYSCALL ||
	       spec->kind == TRIGGER_RUNQUEUE;
}

bool trigger_is_timed(const struct trigger_spec *spec)
{
	return spec->amount && spec->kind != TRIGGER_EVERY && spec->kind != TRIGGER_FILL;
}

bool trigger_uses_probes(const struct trigger_spec *spec)
{
	return spec->kind != TRIGGER_EVERY && spec->kind != TRIGGER_FILL &&
	       spec->kind != TRIGGER_CRASH && spec->kind != TRIGGER_EXIT;
}

const char *trigger_state_name(unsigned state)
{
	static const char *const names[] = { "armed", "disarmed", "spent" };

	return names[state];
}

const char *trigger_word(enum trigger_kind kind)
{
	return kinds[kind].word;
}

/* Copies *TEXT up to the first character in STOP, and advances *TEXT past that character. */
static void copy_until(const char **text, const char *stop, char out[LONGEST_TRIGGER])
{
	size_t length = strcspn(*text, stop);

	text_format(out, LONGEST_TRIGGER, "%.*s", (int)length, *text);
	*text += length + ((*text)[length] != '\0');
}

/* Reports show a function without a symbol as FILE+0xADDRESS. A file's name can have a plus too. */
static void parse_address(struct trigger_spec *spec)
{
	const char *plus = strrchr(spec->name, '+');

	if (!plus || plus == spec->name || !text_starts(plus, "+0x") ||
	    plus[3 + strspn(plus + 3, "0123456789abcdefABCDEF")])
		return;
	spec->address = strtoull(plus + 1, NULL, 16);
	if (spec->address && !spec->place[0])
		text_format(spec->place, sizeof(spec->place), "%.*s", (int)(plus - spec->name),
			    spec->name);
}

static bool parse_function(const char *rest, struct trigger_spec *spec)
{
	bool names_object = strchr(rest, '@') != NULL;

	copy_until(&rest, "@", spec->name);
	copy_until(&rest, "", spec->place);
	if (!spec->name[0] || (names_object && !spec->place[0]))
		return false;
	parse_address(spec);
	return true;
}

static bool parse_time(const char *text, struct trigger_spec *spec)
{
	struct error ignored;

	if (!parse_duration(text, &spec->amount, &ignored))
		return false;
	spec->lacks_unit = !text[strspn(text, "0123456789. \t")];
	return true;
}

/* It requires a unit: a bare number would mean seconds, which is surely a mistake. */
static bool parse_threshold(const char **rest, struct trigger_spec *spec)
{
	char word[LONGEST_TRIGGER];

	copy_until(rest, ":", word);
	return parse_time(word, spec) && !spec->lacks_unit && spec->amount;
}

static bool parse_usdt(const char *rest, struct trigger_spec *spec)
{
	copy_until(&rest, ":", spec->provider);
	return spec->provider[0] && !strchr(spec->provider, '@') && parse_function(rest, spec) &&
	       !spec->address && !strchr(spec->name, ':');
}

static bool parse_point(const char *text, struct trigger_spec *spec)
{
	return text_starts(text, USDT_PREFIX) && !text_starts(text, "usdt::")
		       ? parse_usdt(text + strlen(USDT_PREFIX), spec)
		       : parse_function(text, spec);
}

/* Skips the "../" of a path, and the "..." of a generic Go function or a C++ parameter list. */
static const char *find_two_dots(const char *text)
{
	for (; (text = strstr(text, "..")); text += strspn(text, "."))
		if (text[2] != '.' && text[2] != '/')
			return text;
	return NULL;
}

static bool parse_points(const char *rest, struct trigger_spec *spec)
{
	const char *dots = find_two_dots(rest);
	char first[LONGEST_TRIGGER];
	struct trigger_spec end = { 0 };

	if (!dots || !parse_point(dots + 2, &end))
		return false;
	text_copy(spec->end.name, sizeof(spec->end.name), end.name);
	text_copy(spec->end.place, sizeof(spec->end.place), end.place);
	text_copy(spec->end.provider, sizeof(spec->end.provider), end.provider);
	spec->end.address = end.address;
	text_format(first, sizeof(first), "%.*s", (int)(dots - rest), rest);
	return parse_point(first, spec);
}

/* Whether this machine has calls of these names is checked when the trigger is armed. */
static bool parse_syscalls(const char *rest, struct trigger_spec *spec)
{
	copy_until(&rest, "", spec->name);
	return !spec->name[strspn(spec->name, "abcdefghijklmnopqrstuvwxyz0123456789_,")] &&
	       spec->name[0] != ',' && !strstr(spec->name, ",,") &&
	       !strchr(":,", spec->text[strlen(spec->text) - 1]);
}

static bool parse_arguments(const char *rest, struct trigger_spec *spec)
{
	char word[LONGEST_TRIGGER];
	struct error ignored;

	switch (spec->kind) {
	case TRIGGER_EVERY:
		return parse_time(rest, spec) && spec->amount >= NS_PER_MS;
	case TRIGGER_FILL:
		copy_until(&rest, "%", word);
		return !*rest && parse_count(word, 1, 99, &spec->amount, &ignored);
	case TRIGGER_CALL:
		return parse_function(rest, spec);
	case TRIGGER_SLOW:
	case TRIGGER_STUCK:
		return parse_threshold(&rest, spec) && parse_function(rest, spec);
	case TRIGGER_LOOP:
	case TRIGGER_RUNQUEUE:
		return !strchr(rest, ':') && parse_threshold(&rest, spec);
	case TRIGGER_SYSCALL:
		return parse_threshold(&rest, spec) && parse_syscalls(rest, spec);
	case TRIGGER_USDT:
		return parse_usdt(rest, spec);
	case TRIGGER_BETWEEN:
		return parse_threshold(&rest, spec) && parse_points(rest, spec);
	case TRIGGER_TRACEPOINT:
		copy_until(&rest, ":", spec->place);
		copy_until(&rest, ": ", spec->name);
		copy_until(&rest, "", spec->filter);
		return spec->place[0] && spec->name[0] && !strpbrk(spec->place, "/.") &&
		       !strpbrk(spec->name, "/.");
	default:
		return !*rest;
	}
}

bool trigger_parse(const char *text, struct trigger_spec *spec, struct error *err)
{
	char word[LONGEST_TRIGGER];
	const char *rest = text;

	if (strlen(text) >= LONGEST_TRIGGER) {
		error_set_usage(err, "a trigger has at most %d characters", LONGEST_TRIGGER - 1);
		return fail_remedy(err, "name the function without its parameters");
	}
	*spec = (struct trigger_spec){ 0 };
	text_copy(spec->text, sizeof(spec->text), text);
	copy_until(&rest, ":", word);
	for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
		if (strcmp(word, kinds[kind].word) != 0)
			continue;
		spec->kind = (enum trigger_kind)kind;
		if (parse_arguments(rest, spec))
			return true;
		error_set_usage(err, "'%s' is not a trigger%s", text,
				spec->lacks_unit ? ": its TIME needs a unit, such as us, ms or s"
						 : "");
		return fail_remedy(err, "write %s", kinds[kind].form);
	}
	error_set_usage(err, "'%s' is not a kind of trigger", word);
	return fail_remedy(err,
			   "choose loop:, syscall:, runqueue:, slow:, stuck:, between:, call:, "
			   "usdt:, tracepoint:, every:, fill:, crash or exit");
}

bool trigger_is_waiting(const struct trigger_status *status)
{
	return strcmp(status->method, METHOD_WAITING) == 0;
}

bool trigger_has_failed(const struct trigger_status *status)
{
	return strcmp(status->method, METHOD_FAILED) == 0;
}

uint64_t trigger_cost_ppm(const struct trigger_status *status)
{
	return status->cost_ppm == UNKNOWN || status->state == TRIGGER_SPENT ? 0 : status->cost_ppm;
}

/* The floors are 0, 100 ns, 200 ns, 500 ns, 1 us and so on, which match typical thresholds. */
uint64_t duration_floor(unsigned bucket)
{
	static const uint64_t steps[] = { 100, 200, 500 };
	uint64_t floor = bucket ? steps[(bucket - 1) % 3] : 0;

	for (unsigned decade = 3; decade < bucket; decade += 3)
		floor *= 10;
	return floor;
}

unsigned duration_bucket(uint64_t ns)
{
	unsigned bucket = 0;

	while (bucket + 1 < DURATION_BUCKETS && duration_floor(bucket + 1) <= ns)
		bucket++;
	return bucket;
}
