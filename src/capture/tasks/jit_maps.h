/*
 * Keeps the perf-PID.map files of processes within reach. A container's /tmp can be found only
 * through a live process, so the folder and the map are opened early and held open.
 */
#ifndef CAPTURE_TASKS_JIT_MAPS_H
#define CAPTURE_TASKS_JIT_MAPS_H

#include <pthread.h>

#include "base/map.h"

/* Start with zeros and an initialized lock. Every call may block on a disk. */
struct jit_maps {
	pthread_mutex_t lock;
	struct map by_pid;
};

/* Starts to follow a process that has JIT code, unless MAX processes are followed already. */
void jit_maps_add(struct jit_maps *maps, int32_t pid, size_t max);

/* Opens the maps that have appeared, and lets go of processes that ended over HOLD_NS ago. */
void jit_maps_refresh(struct jit_maps *maps, uint64_t hold_ns);

/* Returns a descriptor of the map of any process, followed or not, or -1. The caller closes it. */
int jit_maps_open(struct jit_maps *maps, int32_t pid);

void jit_maps_free(struct jit_maps *maps);

#endif
