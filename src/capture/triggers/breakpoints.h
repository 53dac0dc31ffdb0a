/*
 * Places hardware breakpoints. A breakpoint belongs to a thread and an address. New threads and
 * forked processes inherit it, and exec removes it. It changes no code, and no other process pays
 * for it.
 */
#ifndef CAPTURE_TRIGGERS_BREAKPOINTS_H
#define CAPTURE_TRIGGERS_BREAKPOINTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "capture/triggers/members.h"
#include "capture/triggers/probes.h"

/* A place in a file, and what a hit there means. */
struct probe_point {
	uint64_t offset;
	enum probe_role role;
	struct probe_reading reading;
	uint64_t semaphore; /* the file offset of a USDT probe's semaphore, or 0; needs a uprobe */
};

struct breakpoint_request {
	uint32_t trigger;
	const struct mapping_record *mapping;
	const struct probe_point *points; /* of one function, with its entry last */
	size_t count;
	uint64_t length; /* bp_len */
};

/*
 * Places the breakpoints in the mapping's process, and in the descendants that share the mapping.
 * Fails if they do not fit, and may then leave some of them open.
 */
bool breakpoints_add(struct probes *probes, const struct members *members,
		     const struct breakpoint_request *request, struct error *err);

/* Returns whether TRIGGER has breakpoints with ROLE in this mapping, placed or inherited. */
bool breakpoints_cover(struct probes *probes, uint32_t trigger, enum probe_role role,
		       const struct mapping_record *mapping);

/* Removes the breakpoints of a library that was unloaded, if MAPPING has taken its place. */
void breakpoints_remove_replaced(struct probes *probes, const struct mapping_record *mapping);

#endif
