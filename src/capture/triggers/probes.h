/* The perf events that report when a function or tracepoint is hit, and their ring buffers. */
#ifndef CAPTURE_TRIGGERS_PROBES_H
#define CAPTURE_TRIGGERS_PROBES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/map.h"
#include "capture/system/event_pages.h"
#include "capture/system/proc.h"

enum probe_role {
	ROLE_MARK, /* only the hit itself matters */
	ROLE_ENTRY,
	ROLE_EXIT,
	ROLE_RETURN, /* a return probe: the function has already returned */
	ROLE_LOST,   /* not a probe: records may be lost from TIME_NS to LOST_UNTIL_NS */
};

struct hit {
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint32_t trigger;
	enum probe_role role;
	int32_t pid;
	int32_t tid;
	uint64_t stack;          /* the stack pointer as it was at the function's entry */
	uint64_t return_address; /* 0 if unknown */
	uint64_t lost_until_ns;
};

/* Start with { 0 }. */
struct probes {
	struct probe_area {
		int32_t cpu;
		uint64_t online_id;
		int fd;
		struct event_pages pages;
	} * areas;
	size_t area_count;
	struct map events; /* by ID */
	struct hit *hits;
	size_t hit_count;
	size_t returned; /* how many of HITS the last drain returned */
	struct bytes drained;
	uint64_t lost;
};

/*
 * Maps a data area on each CPU, unless already done. Fails if even one page each cannot be mapped.
 */
bool probes_start(struct probes *probes, struct error *err);
void probes_free(struct probes *probes);

/* Returns whether a CPU has come online since the start. Such a CPU has no working probes. */
bool probes_outdated(const struct probes *probes);

/*
 * Opens ATTR on every CPU, for each of TIDS and their descendants, or for all tasks if TIDS is
 * NULL. On failure it sets errno and may leave some events open.
 */
bool probes_add(struct probes *probes, union event_attr attr, const char *filter,
		const struct ids *tids, uint32_t trigger, enum probe_role role);

void probes_remove(struct probes *probes, uint32_t trigger);

/*
 * Returns the new hits in time order. They are valid until the next call. *MORE is set if some were
 * held back, and the caller should then call again at once.
 */
const struct hit *probes_drain(struct probes *probes, size_t *count, bool *more);

#endif
