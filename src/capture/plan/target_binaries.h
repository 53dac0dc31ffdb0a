/*
 * Examines the binaries of processes or a cgroup, to see whether frame pointers give whole stacks.
 */
#ifndef CAPTURE_PLAN_TARGET_BINARIES_H
#define CAPTURE_PLAN_TARGET_BINARIES_H

#include "capture/plan/plan.h"

/*
 * Returns whether the target's stacks must be unwound from a copy, and writes the reason for either
 * answer to REASON. Code that cannot be examined is assumed to have no frame pointers.
 */
bool target_needs_unwinding(const struct plan *plan, const struct target *target, char *reason,
			    size_t size);

/* These return false if the executable cannot be read. NAME is searched for as execvp() does. */
bool process_is_go(int32_t pid);
bool command_is_go(const char *name);

#endif
