/* Sets of CPUs, written as the kernel writes them: "0-3,8". */
#ifndef BASE_CPUS_H
#define BASE_CPUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
	MAX_CPUS = 8192
};

struct cpus {
	uint64_t words[MAX_CPUS / 64];
};

/* An empty TEXT is the empty set. Fails with a usage error. */
bool cpus_parse(const char *text, struct cpus *cpus, struct error *err);

/* Reads a CPU list from sysfs. Returns false if the file is missing or is not a CPU list. */
bool cpus_read(const char *path, struct cpus *cpus);

/* The caller frees the text. */
char *cpus_format(const struct cpus *cpus);

/* Numbers outside 0 to MAX_CPUS - 1 are never members. */
void cpus_add(struct cpus *cpus, int cpu);
bool cpus_has(const struct cpus *cpus, int cpu);

void cpus_intersect(struct cpus *cpus, const struct cpus *other);
size_t cpus_count(const struct cpus *cpus);

/* Returns the lowest member above AFTER, or -1 if there is none. */
int cpus_next(const struct cpus *cpus, int after);

#define FOR_EACH_CPU(cpu, cpus)                                                                    \
	for (int(cpu) = cpus_next((cpus), -1); (cpu) >= 0; (cpu) = cpus_next((cpus), (cpu)))

#endif
