/*
 * Finds out whether a thread that was runnable for long was held back by its cgroup's CPU quota.
 * The scheduler has no tracepoint for that, so this compares readings of cpu.stat.
 */
#ifndef CAPTURE_WAITS_THROTTLING_H
#define CAPTURE_WAITS_THROTTLING_H

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"

/* Start with { 0 }. */
struct throttling {
	bool searched;
	char *folder, *top;     /* where the hierarchy with the cpu controller is mounted */
	const char *controller; /* NULL in version 2 */
	struct map folders;     /* the folder of each thread's cgroup, by tid */
	uint64_t folders_ns;    /* when that was last emptied */
	char *checked;          /* the folder in which a quota was last looked for */
	uint64_t checked_ns;
	struct quota_group *groups;
	size_t count;
};

/* Starts to watch the cgroup of a thread and those above it, as far as they have a quota. */
void throttling_watch(struct throttling *throttling, int32_t tid, uint64_t now_ns);

/* Starts to watch the cgroups that have a quota, up to half of all that can be watched. */
void throttling_watch_all(struct throttling *throttling, uint64_t now_ns);

/* Makes the next throttling_watch() look up the thread's cgroup again. */
void throttling_forget(struct throttling *throttling, int32_t tid);

/* Reads the watched cgroups again. */
void throttling_read(struct throttling *throttling, uint64_t now_ns);

/*
 * Returns by how much the throttled time of a watched thread's cgroups grew from the last reading
 * before FROM_NS to the first after TO_NS. The kernel adds to it when the throttling ends.
 */
uint64_t throttling_between(const struct throttling *throttling, int32_t tid, uint64_t from_ns,
			    uint64_t to_ns);

/*
 * Returns the throttled time that a watched thread's cgroups already had at their first readings,
 * if those came after FROM_NS. Nothing shows when it accrued.
 */
uint64_t throttling_unseen(const struct throttling *throttling, int32_t tid, uint64_t from_ns);

void throttling_free(struct throttling *throttling);

#endif
