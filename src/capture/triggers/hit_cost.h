/*
 * Measures how long one hit of a probe stops a thread. That differs tenfold between bare metal and
 * a virtual machine, so auxtop probes itself and times the result.
 */
#ifndef CAPTURE_TRIGGERS_HIT_COST_H
#define CAPTURE_TRIGGERS_HIT_COST_H

#include <stddef.h>
#include <stdint.h>

#include "capture/system/kernel.h"

enum probe_kind {
	KIND_BREAKPOINT,
	KIND_UPROBE,
	KIND_TRACEPOINT,
	PROBE_KIND_COUNT,
};

/* Both are 0 if the cost is not known. */
struct hit_cost {
	uint64_t entry_ns; /* ROLE_ENTRY, which does not wake the reader */
	uint64_t other_ns;
};

/* Takes a few milliseconds, or some tens of them for uprobes. It probes only the calling thread. */
struct hit_cost hit_cost_measure(enum probe_kind kind);

struct filtered_event {
	union event_attr attr;
	const char *filter; /* or NULL */
};

/*
 * Returns how much longer a system call takes with these tracepoints, when none writes a record.
 * Returns 0 if they cannot be opened.
 */
uint64_t hit_cost_of_syscall(const struct filtered_event *events, size_t count);

#endif
