/* A PMU as sysfs describes it: its type, its terms and its capabilities. */
#ifndef ARCH_PMU_H
#define ARCH_PMU_H

#include <stdbool.h>
#include <stdint.h>

#include "base/cpus.h"
#include "base/record.h"

struct pmu {
	char name[64];
	char path[320];
	uint32_t type;
};

/* Looks up the PMU NAME in the sysfs directory FOLDER. Returns false if it is not there. */
bool pmu_find(struct pmu *pmu, const char *folder, const char *name);

/* Reads the CPUs that the PMU is limited to. Returns false if sysfs lists none. */
bool pmu_cpus(const struct pmu *pmu, struct cpus *cpus);

/* Returns the number in caps/NAME, or OTHERWISE if it cannot be read. */
uint64_t pmu_cap(const struct pmu *pmu, const char *name, int base, uint64_t otherwise);

/* The bits of an event's attributes that one term sets. They need not be contiguous. */
struct field {
	unsigned word;
	uint64_t mask; /* 0 if there is no such term */
};

/* Returns the field that covers all of "config", "config1" or the like. */
struct field field_of_word(const char *name);

struct field pmu_field(const struct pmu *pmu, const char *term);

uint64_t field_largest(struct field field);
uint64_t field_get(const union event_attr *attr, struct field field);

/* Bits of VALUE above field_largest are dropped. */
void field_set(union event_attr *attr, struct field field, uint64_t value);

#endif
