/*
 * Explains an errno from the kernel with a cause and a remedy. Each function fills ERR and returns
 * false.
 */
#ifndef CAPTURE_PLAN_REFUSAL_H
#define CAPTURE_PLAN_REFUSAL_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/event.h"
#include "capture/system/privileges.h"

enum need {
	NEED_OWN_TASKS,
	NEED_KERNEL,
	NEED_WHOLE_CPUS,
	NEED_CGROUP, /* takes the same privileges as whole CPUs */
};

/* Explains why PRIVILEGES do not cover NEED. */
bool refusal_of_privileges(const struct privileges *privileges, enum need need, struct error *err);

struct attempt {
	const struct event *event;
	int32_t tid;
	int32_t cpu;
	int errnum;
	bool in_cgroup;
	uint32_t known_size; /* the attr size that perf_copy_attr() returned with E2BIG */
};

/* Explains why perf_event_open failed. */
bool refusal_of_open(const struct attempt *attempt, const struct privileges *privileges,
		     struct error *err);

/* Explains why a buffer of SIZE could not be mapped. FITS is a size that could, or 0. */
bool refusal_of_map(const struct attempt *attempt, const struct privileges *privileges,
		    uint64_t size, uint64_t fits, struct error *err);

#endif
