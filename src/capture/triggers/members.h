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

/*
 * Any thread may use it, except for the calls that use the last two fields: only one thread at a
 * time may call members_prune(), members_is_in_cgroup() and members_joined().
 */
struct members {
	const struct target *target;
	bool system_wide;
	pthread_mutex_t lock;
	struct map pids;
	struct map non_members;
	struct map in_cgroup; /* a bool for each thread, until the next members_prune() */
	struct map listed;    /* the processes that members_joined() saw in the cgroup */
};

/* TARGET must outlive MEMBERS. */
void members_init(struct members *members, const struct target *target);
void members_free(struct members *members);

/* Adds a process. It does nothing when whole CPUs are traced. */
void members_add(struct members *members, int32_t pid);

/* Returns the processes that have ended. The caller frees the list. */
struct ids members_ended(struct members *members);

/* Removes the ENDED processes. Process their last hits before calling it. */
void members_prune(struct members *members, const struct ids *ended);

/* Returns whether the thread belongs to the target. A newly seen descendant is added. */
bool members_include(struct members *members, int32_t pid, int32_t tid);

/*
 * Returns the processes to search for a function. When whole CPUs are traced, that is the recorded
 * command, or every process if ALL is set. For a cgroup, it is the present members.
 */
struct ids members_list(struct members *members, bool all);

/*
 * Returns whether the thread is in the target's cgroup, or true if there is none. The kernel checks
 * that only for probes on whole CPUs.
 */
bool members_is_in_cgroup(struct members *members, int32_t tid);

/* Returns the processes that are new in the target's cgroup since the last call. */
struct ids members_joined(struct members *members);

/* Returns PID, followed by those of its descendants that belong to the target. */
struct ids members_family(const struct members *members, int32_t pid);

/* Returns the threads of PID that belong to the target, except those in KNOWN (may be NULL). */
struct ids members_threads(const struct members *members, int32_t pid, const struct ids *known);

/* Makes an event on one of those threads pass to the new tasks that belong to the target. */
void members_set_inherit(const struct members *members, int32_t pid, struct perf_event_attr *attr);

/* Returns whether PID is the recorded command or descends from it. */
bool members_is_of_command(const struct members *members, int32_t pid);

#endif
