/* Writes the records that set a snapshot's scene, and lists the code that they refer to. */
#ifndef CAPTURE_TASKS_SYNTHESIZE_H
#define CAPTURE_TASKS_SYNTHESIZE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/snapshot.h"
#include "capture/system/kernel_image.h"
#include "capture/tasks/tasks.h"

/* Start with { .id = ... }, the ID of the event that the records are to come from. */
struct synthesizer {
	uint64_t id;
	struct map activity; /* by pid */
	bool all_ran;        /* the records cannot tell who did not */
	struct sample_id *starts;
	size_t start_count;
	struct bytes code_changes; /* whole records, in any order */
};

/* Counts, for each process, the records in BYTES that are its. */
void synthesize_count_records(struct synthesizer *synthesizer, const uint8_t *bytes, size_t size);

/* This thread was running on this CPU from this time on. */
void synthesize_running_task(struct synthesizer *synthesizer, struct sample_id running);

/* Fills SNAPSHOT's state and objects with all that still mattered at SINCE_NS; frees SYNTHESIZER.
 */
void synthesize_finish(struct synthesizer *synthesizer, const struct tasks *tasks,
		       const struct kernel_image *kernel, uint64_t since_ns,
		       struct snapshot *snapshot);

#endif
