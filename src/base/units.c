/* Parses and formats sizes, times and counts. */
#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"
#include "base/text.h"

#define LARGEST_QUANTITY (UINT64_C(1) << 62)

struct unit {
	const char *spellings; /* separated by '|'; an empty spelling makes the unit optional */
	uint64_t factor;
};

static const struct unit size_units[] = {
	{ "|b|byte|bytes", 1 }, { "k|kb|ki|kib", KIB },       { "m|mb|mi|mib", MIB },
	{ "g|gb|gi|gib", GIB }, { "t|tb|ti|tib", GIB << 10 }, { NULL, 0 },
};

static const struct unit time_units[] = {
	{ "ns|nsec", 1 },
	{ "us|usec|\xc2\xb5s|\xce\xbcs", NS_PER_US },
	{ "ms|msec", NS_PER_MS },
	{ "|s|sec|second|seconds", NS_PER_S },
	{ "m|min|minute|minutes", 60 * NS_PER_S },
	{ "h|hour|hours", 3600 * NS_PER_S },
	{ "d|day|days", 86400 * NS_PER_S },
	{ NULL, 0 },
};

static const struct unit frequency_units[] = { { "|hz", 1 }, { "k|khz", 1000 }, { NULL, 0 } };

static uint64_t unit_factor(const struct unit *units, const char *word, size_t length)
{
	for (; units->spellings; units++) {
		for (const char *at = units->spellings;; at++) {
			if (strcspn(at, "|") == length && !strncasecmp(at, word, length))
				return units->factor;
			at = strchr(at, '|');
			if (!at)
				break;
		}
	}
	return 0;
}

/* strtod() is not used because it follows the locale and accepts "inf", "1e9" and "0x1p3". */
static bool parse_quantity(const char *text, const struct unit *units, uint64_t *value)
{
	uint64_t whole = 0, fraction = 0, divisor = 1, factor;
	size_t digits = 0, length;

	text += strspn(text, " \t");
	for (; isdigit((uint8_t)*text); text++, digits++) {
		if (whole > LARGEST_QUANTITY / 10)
			return false;
		whole = whole * 10 + (uint64_t)(*text - '0');
	}
	if (*text == '.') {
		for (text++; isdigit((uint8_t)*text); text++, digits++) {
			if (divisor > LARGEST_QUANTITY / 10)
				continue;
			fraction = fraction * 10 + (uint64_t)(*text - '0');
			divisor *= 10;
		}
	}
	text += strspn(text, " \t");
	length = strcspn(text, " \t\r\n");
	factor = unit_factor(units, text, length);
	if (!digits || !factor || text[length + strspn(text + length, " \t\r\n")] ||
	    whole > LARGEST_QUANTITY / factor || (factor == 1 && fraction))
		return false;
	*value = whole * factor + scale(fraction, factor, divisor);
	return true;
}

bool parse_size(const char *text, uint64_t *bytes, struct error *err)
{
	if (parse_quantity(text, size_units, bytes))
		return true;
	error_set_usage(err, "'%s' is not a size", text);
	return fail_remedy(err, "write a number and a unit, such as 512K, 4M or 0.5G");
}

bool parse_capacity(const char *text, uint64_t *bytes, struct error *err)
{
	if (!parse_size(text, bytes, err))
		return false;
	if (*bytes)
		return true;
	error_set_usage(err, "the size must be greater than 0");
	return fail_remedy(err, "give a size such as 4M");
}

bool parse_duration(const char *text, uint64_t *ns, struct error *err)
{
	if (parse_quantity(text, time_units, ns))
		return true;
	error_set_usage(err, "'%s' is not a duration", text);
	return fail_remedy(err, "write a number and a unit, such as 250us, 2ms, 1.5s or 10m");
}

bool parse_frequency(const char *text, uint64_t *hz, struct error *err)
{
	*hz = HIGHEST_FREQUENCY;
	if (!strcasecmp(text, "max"))
		return true;
	if (!parse_quantity(text, frequency_units, hz) &&
	    !parse_count(text, 0, UINT64_MAX, hz, err))
		error_set_usage(err, "'%s' is not a sampling rate", text);
	else if (!*hz || *hz > HIGHEST_FREQUENCY)
		error_set_usage(err, "%s is out of range", text);
	else
		return true;
	return fail_remedy(err, "give the samples per second, such as 99, 999Hz or 4k, or max");
}

bool parse_percent(const char *text, uint64_t *ppm, struct error *err)
{
	static const struct unit percent[] = { { "|%", 10000 }, { NULL, 0 } };

	if (parse_quantity(text, percent, ppm) && *ppm >= 100 && *ppm <= 1000000)
		return true;
	error_set_usage(err, "'%s' is not a percentage from 0.01 to 100", text);
	return fail_remedy(err, "write a number such as 5%% or 0.5%%");
}

bool parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *count, struct error *err)
{
	char *end;

	errno = 0;
	*count = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((uint8_t)*text) || *end)
		error_set_usage(err, "'%s' is not a whole number", text);
	else if (errno || *count < min || *count > max)
		error_set_usage(err, "%s is out of range", text);
	else
		return true;
	return fail_remedy(err, "give a number from %" PRIu64 " to %" PRIu64, min, max);
}

/* Formats VALUE in units of FACTOR. A value below 10 gets one decimal, unless it is whole. */
static struct figure in_unit(uint64_t value, uint64_t factor, const char *unit)
{
	uint64_t tenths = (scale(value, 20, factor) + 1) / 2;
	struct figure figure;

	if (tenths < 100 && value % factor)
		text_format(figure.text, sizeof(figure.text), "%" PRIu64 ".%" PRIu64 "%s",
			    tenths / 10, tenths % 10, unit);
	else
		text_format(figure.text, sizeof(figure.text), "%" PRIu64 "%s",
			    (scale(value, 2, factor) + 1) / 2, unit);
	return figure;
}

static const struct figure unknown = { "unknown" };

struct figure format_size(uint64_t bytes)
{
	static const char *const names[] = { "B", "K", "M", "G", "T", "P" };
	size_t power = 0;

	if (bytes == UNKNOWN)
		return unknown;
	while (power + 1 < COUNT_OF(names) && bytes >> (10 * power) >= KIB)
		power++;
	return in_unit(bytes, UINT64_C(1) << (10 * power), names[power]);
}

struct figure format_rate(uint64_t bytes_per_s)
{
	struct figure figure = format_size(bytes_per_s);

	if (bytes_per_s != UNKNOWN)
		text_append(figure.text, sizeof(figure.text), "/s");
	return figure;
}

struct figure format_duration(uint64_t ns)
{
	if (ns == UNKNOWN)
		return unknown;
	if (ns >= 7200 * NS_PER_S)
		return in_unit(ns, 3600 * NS_PER_S, " h");
	if (ns >= 120 * NS_PER_S)
		return in_unit(ns, 60 * NS_PER_S, " min");
	if (ns >= NS_PER_S)
		return in_unit(ns, NS_PER_S, " s");
	if (ns >= NS_PER_MS)
		return in_unit(ns, NS_PER_MS, " ms");
	return ns >= NS_PER_US ? in_unit(ns, NS_PER_US, " us") : in_unit(ns, 1, " ns");
}
