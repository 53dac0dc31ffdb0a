/* Writes the records that set a snapshot's scene, and lists the code that they refer to. */
#ifndef CAPTURE_TASKS_SCENE_H
#define CAPTURE_TASKS_SCENE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/snapshot.h"
#include "capture/system/kernel_image.h"
#include "capture/tasks/tasks.h"

/* Start with { .id = ... }, the ID of the event that the records are to come from. */
struct scene {
	uint64_t id;
	struct map activity; /* by pid */
	bool all_ran;        /* the records cannot tell who did not */
	struct stamp *starts;
	size_t start_count;
	struct bytes code_changes; /* whole records, in any order */
};

/* Counts, for each process, the records in BYTES that are its. */
void scene_count(struct scene *scene, const uint8_t *bytes, size_t size);

/* This thread was running on this CPU from this time on. */
void scene_add_start(struct scene *scene, struct stamp running);

/* Fills SNAPSHOT's state and objects with all that still mattered at SINCE_NS; frees SCENE. */
void scene_finish(struct scene *scene, const struct tasks *tasks, const struct kernel_image *kernel,
		  uint64_t since_ns, struct snapshot *snapshot);

#endif
