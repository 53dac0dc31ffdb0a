/* The events that tell when a function or a tracepoint is reached, and their areas. */
#ifndef CAPTURE_TRIGGERS_PROBES_H
#define CAPTURE_TRIGGERS_PROBES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/map.h"
#include "capture/system/event_pages.h"
#include "capture/system/proc.h"

enum probe_role {
	ROLE_MARK, /* being reached is all that matters */
	ROLE_ENTRY,
	ROLE_EXIT,
	ROLE_RETURN, /* a return probe: the function has already left */
	ROLE_BLIND,  /* no probe: records may be missing from TIME_NS until BLIND_UNTIL_NS */
};

struct hit {
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint32_t trigger;
	enum probe_role role;
	int32_t pid;
	int32_t tid;
	uint64_t stack;          /* the stack pointer as it was at the function's entry */
	uint64_t return_address; /* 0 if it is not known */
	uint64_t blind_until_ns;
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
	size_t given; /* how many of HITS the last drain returned */
	struct bytes drained;
	uint64_t lost;
};

/* Maps an area on each CPU, unless that is done. */
bool probes_start(struct probes *probes, struct error *err);
void probes_free(struct probes *probes);

/* Whether a CPU has come online since the start: it has no working probes. */
bool probes_outdated(const struct probes *probes);

/*
 * Opens ATTR on every CPU, for each of TIDS and what they start; with NULL, for all that runs.
 * Fails with errno set, and may leave some open.
 */
bool probes_add(struct probes *probes, union event_attr attr, const char *filter,
		const struct ids *tids, uint32_t trigger, enum probe_role role);

void probes_remove(struct probes *probes, uint32_t trigger);

/* The new hits, in the order of time, until the next call. *MORE says to call again at once. */
const struct hit *probes_drain(struct probes *probes, size_t *count, bool *more);

#endif
