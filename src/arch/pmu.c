/* Reads PMU descriptions from sysfs, and accesses the attribute bits of a term. */
#include "arch/pmu.h"

#include <stddef.h>
#include <string.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

static bool is_plain_name(const char *name)
{
	return name[0] && name[0] != '.' && !strchr(name, '/');
}

bool pmu_find(struct pmu *pmu, const char *folder, const char *name)
{
	uint64_t type;

	if (!is_plain_name(name) || !file_read_number(&type, 10, "%s/%s/type", folder, name))
		return false;
	pmu->type = (uint32_t)type;
	text_copy(pmu->name, sizeof(pmu->name), name);
	text_format(pmu->path, sizeof(pmu->path), "%s/%s", folder, name);
	return true;
}

bool pmu_cpus(const struct pmu *pmu, struct cpus *cpus)
{
	static const char *const files[] = { "cpumask", "cpus" };
	char path[sizeof(pmu->path) + 16];

	for (size_t i = 0; pmu->path[0] && i < COUNT_OF(files); i++) {
		text_format(path, sizeof(path), "%s/%s", pmu->path, files[i]);
		if (cpus_read(path, cpus))
			return true;
	}
	return false;
}

uint64_t pmu_cap(const struct pmu *pmu, const char *name, int base, uint64_t otherwise)
{
	uint64_t value;

	return file_read_number(&value, base, "%s/caps/%s", pmu->path, name) ? value : otherwise;
}

struct field field_of_word(const char *name)
{
	static const struct {
		const char *name;
		unsigned word;
	} words[] = {
		{ "config", offsetof(struct perf_event_attr, config) / 8 },
		{ "config1", offsetof(struct perf_event_attr, config1) / 8 },
		{ "config2", offsetof(struct perf_event_attr, config2) / 8 },
		{ "config3", ATTR_CONFIG3_WORD },
		{ "config4", ATTR_CONFIG4_WORD },
	};

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (strcmp(words[i].name, name) == 0)
			return (struct field){ words[i].word, UINT64_MAX };
	return (struct field){ 0 };
}

struct field pmu_field(const struct pmu *pmu, const char *term)
{
	struct error ignored;
	struct field field;
	struct cpus bits; /* a list of bits has the same syntax as a list of CPUs */
	char line[256], *colon;

	if (!pmu->path[0] || !is_plain_name(term) ||
	    !file_read_line(line, sizeof(line), "%s/format/%s", pmu->path, term))
		return (struct field){ 0 };
	colon = strchr(line, ':');
	if (!colon || !cpus_parse(colon + 1, &bits, &ignored))
		return (struct field){ 0 };
	*colon = '\0';
	field = field_of_word(line);
	field.mask &= bits.words[0];
	return field;
}

uint64_t field_largest(struct field field)
{
	return field.mask ? UINT64_MAX >> (64 - __builtin_popcountll(field.mask)) : 0;
}

uint64_t field_get(const union event_attr *attr, struct field field)
{
	uint64_t value = 0, bit = 1;

	for (uint64_t rest = field.mask; rest; rest &= rest - 1, bit <<= 1)
		if (attr->words[field.word] & rest & -rest)
			value |= bit;
	return value;
}

void field_set(union event_attr *attr, struct field field, uint64_t value)
{
	attr->words[field.word] &= ~field.mask;
	for (uint64_t rest = field.mask; rest; rest &= rest - 1, value >>= 1)
		if (value & 1)
			attr->words[field.word] |= rest & -rest;
}
