/* Parses, formats and queries sets of CPUs. */
#include "base/cpus.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

static bool parse_cpu(const char **text, int *cpu)
{
	unsigned long number;
	char *end;

	*text += strspn(*text, " ");
	if (!isdigit((uint8_t)(*text)[0]))
		return false;
	number = strtoul(*text, &end, 10);
	*text = end + strspn(end, " ");
	*cpu = (int)min_u64(number, MAX_CPUS);
	return number < MAX_CPUS;
}

static bool parse_range(const char **text, struct cpus *cpus)
{
	int first, last;

	if (!parse_cpu(text, &first))
		return false;
	last = first;
	if (**text == '-') {
		++*text;
		if (!parse_cpu(text, &last) || last < first)
			return false;
	}
	while (first <= last)
		cpus_add(cpus, first++);
	return true;
}

bool cpus_parse(const char *text, struct cpus *cpus, struct error *err)
{
	const char *at = text;

	*cpus = (struct cpus){ 0 };
	while (*at) {
		if (!parse_range(&at, cpus) || (*at && *at++ != ',')) {
			error_set_usage(err, "'%s' is not a list of CPUs", text);
			return fail_remedy(err, "write numbers below %d and ranges, such as 0,2-5",
					   MAX_CPUS);
		}
	}
	return true;
}

bool cpus_read(const char *path, struct cpus *cpus)
{
	struct error ignored;
	char text[4096];

	return file_read_line(text, sizeof(text), "%s", path) && cpus_parse(text, cpus, &ignored);
}

char *cpus_format(const struct cpus *cpus)
{
	struct bytes out = { 0 };

	FOR_EACH_CPU (first, cpus) {
		char range[32];
		int last = first;

		while (cpus_has(cpus, last + 1))
			last++;
		text_format(range, sizeof(range), "%s%d", out.size ? "," : "", first);
		if (last > first)
			text_append(range, sizeof(range), "-%d", last);
		bytes_add(&out, range, strlen(range));
		first = last;
	}
	bytes_add_zeros(&out, 1);
	return (char *)out.data;
}

void cpus_add(struct cpus *cpus, int cpu)
{
	if (cpu >= 0 && cpu < MAX_CPUS)
		cpus->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

bool cpus_has(const struct cpus *cpus, int cpu)
{
	return cpu >= 0 && cpu < MAX_CPUS && (cpus->words[cpu / 64] >> cpu % 64 & 1);
}

void cpus_intersect(struct cpus *cpus, const struct cpus *other)
{
	for (size_t i = 0; i < COUNT_OF(cpus->words); i++)
		cpus->words[i] &= other->words[i];
}

size_t cpus_count(const struct cpus *cpus)
{
	size_t count = 0;

	for (size_t i = 0; i < COUNT_OF(cpus->words); i++)
		count += (size_t)__builtin_popcountll(cpus->words[i]);
	return count;
}

int cpus_next(const struct cpus *cpus, int after)
{
	for (int cpu = after + 1; cpu < MAX_CPUS; cpu = (cpu | 63) + 1) {
		uint64_t rest = cpus->words[cpu / 64] >> cpu % 64;

		if (rest)
			return cpu + __builtin_ctzll(rest);
	}
	return -1;
}
