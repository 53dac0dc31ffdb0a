/*
 * Tracks which processes belong to the target. A uprobe fires in every process that maps its file,
 * so hits are filtered by this set.
 */
#ifndef CAPTURE_TRIGGERS_MEMBERS_H
#define CAPTURE_TRIGGERS_MEMBERS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "capture/plan/record_options.h"
#include "capture/system/proc.h"

/* Thread-safe. */
struct members {
	const struct target *target;
	bool system_wide;
	pthread_mutex_t lock;
	struct map pids;
	struct map non_members;
};

void members_init(struct members *members, const struct target *target);
void members_free(struct members *members);

void members_add(struct members *members, int32_t pid);

/* Removes the processes that have exited. Process their last hits before calling it. */
void members_prune(struct members *members);

/* Returns whether the thread belongs to the target. A newly seen descendant is added. */
bool members_include(struct members *members, int32_t pid, int32_t tid);

/*
 * Returns the processes to search for a function. When whole CPUs are traced, that is the recorded
 * command, or every process if ALL is set.
 */
struct ids members_list(struct members *members, bool all);

#endif
