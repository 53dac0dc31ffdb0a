/* Lets a workload wait until another thread has really blocked. */
#ifndef PROGRAMS_BLOCKED_H
#define PROGRAMS_BLOCKED_H

#include <stdio.h>
#include <stdlib.h>

/* Returns whether the main thread of process PID is asleep. Aborts if /proc does not say. */
static inline int is_blocked(int pid)
{
	char path[64], state = 0;
	FILE *file;

	(void)snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file || fscanf(file, "%*s %*s %c", &state) != 1 || fclose(file))
		abort();
	return state == 'S';
}

#endif
