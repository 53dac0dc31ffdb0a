/* Finds cgroups of both versions, and the processes in them. */
#ifndef CAPTURE_SYSTEM_CGROUP_H
#define CAPTURE_SYSTEM_CGROUP_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "capture/system/proc.h"

/* A cgroup in the hierarchy that has the perf_event controller. Its members include those below. */
struct cgroup {
	char *folder;
	char *path;             /* as in /proc/PID/cgroup */
	const char *controller; /* NULL in version 2 */
	uint64_t inode;         /* a new cgroup with the same name has another one */
};

/*
 * NAME is relative to the hierarchy's mount point, as in perf, or is the cgroup's folder. Returns
 * NULL if no such hierarchy is mounted, or if it has no such cgroup.
 */
struct cgroup *cgroup_find(const char *name, struct error *err);
struct cgroup *cgroup_copy(const struct cgroup *cgroup);
void cgroup_free(struct cgroup *cgroup);

/* Returns a descriptor of the folder, or -1 with errno set. */
int cgroup_open(const struct cgroup *cgroup);

bool cgroup_is_removed(const struct cgroup *cgroup);

/* Returns the processes that have a thread in the cgroup, except auxtop itself. */
struct ids cgroup_processes(const struct cgroup *cgroup);

/* Returns false if the thread is elsewhere, or is gone. */
bool cgroup_has(const struct cgroup *cgroup, int32_t tid);

/*
 * Returns the path for CONTROLLER (NULL for version 2) in FILE, which has the format of
 * /proc/PID/cgroup, or NULL. The caller frees it.
 */
char *cgroup_read_path(const char *file, const char *controller);

struct cgroup_mount {
	const char *top; /* the cgroup that is mounted; "" for the root */
	const char *folder;
};

/*
 * Returns whether LINE of mountinfo mounts the hierarchy of CONTROLLER (NULL for version 2). It
 * changes LINE, and MOUNT points into it.
 */
bool cgroup_parse_mount(char *line, const char *controller, struct cgroup_mount *mount);

/* Returns whether the path PATH is TOP or lies below it. */
bool cgroup_is_within(const char *path, const char *top);

#endif
