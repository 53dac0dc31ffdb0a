/*
 * The titles that processes give themselves, as setproctitle() does. Reading one takes the
 * process's mmap lock and can wait for swap, so only a thread of its own does that.
 *
 * Every function accepts NULL for TITLES, and then does nothing.
 */
#ifndef CAPTURE_TASKS_TITLES_H
#define CAPTURE_TASKS_TITLES_H

#include <stdint.h>

#include "base/error.h"
#include "base/snapshot.h"
#include "capture/system/cgroup.h"

struct titles;

/* Starts the thread, or returns NULL. Unless CGROUP is NULL, only its members are read. */
struct titles *titles_new(const struct cgroup *cgroup, struct error *err);

/* Does not wait for a read that is blocked. */
void titles_free(struct titles *titles);

/* Starts to watch a process that is new, or has called exec. */
void titles_watch(struct titles *titles, int32_t pid);

/* Stops watching a process that ended at TIME_NS. Its last title is kept for a while. */
void titles_end(struct titles *titles, int32_t pid, uint64_t time_ns);

/* Adds the last known title of PID to SNAPSHOT, with a NULL text if it has none. */
void titles_add_to(struct titles *titles, int32_t pid, struct snapshot *snapshot);

/*
 * If SNAPSHOT was taken just now, has its titles read again, and waits briefly for that. Then
 * removes the entries without a text. Do not call it on the capture thread.
 */
void titles_complete(struct titles *titles, struct snapshot *snapshot);

#endif
