/* The tables of perf's generic hardware, software and cache events. */
#include "capture/plan/event_names.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/numbers.h"

#define HARDWARE(what) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##what
#define SOFTWARE(what) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##what

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
} generic[] = {
	{ "cycles", HARDWARE(CPU_CYCLES) },
	{ "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK) },
	{ "task-clock", SOFTWARE(TASK_CLOCK) },
	{ "page-faults", SOFTWARE(PAGE_FAULTS) },
	{ "faults", SOFTWARE(PAGE_FAULTS) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ "dummy", SOFTWARE(DUMMY) },
};

/* These follow the kernel's numbering, in which accesses come before misses. */
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
				      "iTLB",      "branch",    "node" };
static const char *const operations[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

enum {
	CACHE_EVENTS = COUNT_OF(caches) * COUNT_OF(operations) * 2
};

/* Writes the name of cache event number INDEX, and returns its config. */
static uint64_t cache_event(size_t index, char *name, size_t size)
{
	size_t missed = index % 2;
	size_t operation = index / 2 % COUNT_OF(operations);
	size_t cache = index / 2 / COUNT_OF(operations);

	text_format(name, size, "%s-%s", caches[cache], operations[operation][missed]);
	return cache | operation << 8 | missed << 16;
}

static bool name_as(struct perf_event_attr *attr, uint32_t type, uint64_t config)
{
	attr->type = type;
	attr->config = config;
	return true;
}

bool event_name_generic(const char *name, struct perf_event_attr *attr)
{
	size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
	char cache_name[64];

	for (size_t i = 0; i < COUNT_OF(generic); i++)
		if (strcmp(generic[i].name, name) == 0)
			return name_as(attr, generic[i].type, generic[i].config);
	for (size_t i = 0; i < CACHE_EVENTS; i++) {
		uint64_t config = cache_event(i, cache_name, sizeof(cache_name));

		if (strcasecmp(cache_name, name) == 0)
			return name_as(attr, PERF_TYPE_HW_CACHE, config);
	}
	return digits >= 1 && digits <= 16 && !name[1 + digits] &&
	       name_as(attr, PERF_TYPE_RAW, strtoull(name + 1, NULL, 16));
}

void event_names_offer(struct near_name *near)
{
	char cache_name[64];

	for (size_t i = 0; i < COUNT_OF(generic); i++)
		near_name_offer(near, generic[i].name);
	for (size_t i = 0; i < CACHE_EVENTS; i++) {
		cache_event(i, cache_name, sizeof(cache_name));
		near_name_offer(near, cache_name);
	}
}
