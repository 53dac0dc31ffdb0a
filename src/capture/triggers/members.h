/* Which processes are the target's. Probes fire in all that map a file, so hits are sorted by this.
 */
#ifndef CAPTURE_TRIGGERS_MEMBERS_H
#define CAPTURE_TRIGGERS_MEMBERS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "capture/plan/record_options.h"
#include "capture/system/proc.h"

/* Any thread may use it. */
struct members {
	const struct target *target;
	bool everybody;
	pthread_mutex_t lock;
	struct map pids;
	struct map non_members;
};

void members_init(struct members *members, const struct target *target);
void members_free(struct members *members);

void members_add(struct members *members, int32_t pid);

/* Lets go of the processes that have ended. Their last hits must have been judged. */
void members_tidy(struct members *members);

bool members_include(struct members *members, int32_t pid, int32_t tid);

/* The processes to look for a function in. For whole CPUs that is CMD, or with ALL every one. */
struct ids members_list(struct members *members, bool all);

#endif
