/* Finds out how much memory a recording may use. */
#ifndef CAPTURE_SYSTEM_MEMORY_LIMIT_H
#define CAPTURE_SYSTEM_MEMORY_LIMIT_H

#include <stdint.h>

struct memory_limit {
	uint64_t bytes;
	const char *reason; /* such as "half of the machine's memory" */
};

/*
 * Returns the smallest of half of the memory and three quarters of the free memory, for the machine
 * and for each cgroup that contains this process. Memory that this process holds counts as free.
 * ROOT is put before every path; it is "" except in tests. If nothing can be read, the limit is
 * UNKNOWN.
 */
struct memory_limit memory_limit_find(const char *root);

#endif
