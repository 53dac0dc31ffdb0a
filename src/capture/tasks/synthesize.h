/*
 * Synthesizes the COMM, MMAP, FORK and EXIT records that a snapshot starts with, and lists the code
 * that they refer to.
 */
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
	struct map activity; /* the number of records of each process, by pid */
	bool all_ran;        /* assume that every process ran: the records may not show it */
	bool kernel_last; /* only waits need the kernel's symbols, so other binaries come first */
	struct sample_id *starts;
	size_t start_count;
	struct bytes code_changes; /* whole records, in any order */
};

/* Counts the records in BYTES for each process. */
void synthesize_count_records(struct synthesizer *synth, const uint8_t *bytes, size_t size);

/*
 * Notes that a thread was running on a CPU from a given time on. It becomes an ITRACE_START record.
 */
void synthesize_running_task(struct synthesizer *synth, struct sample_id running);

/*
 * Fills SNAPSHOT's state, objects and titles from the task events that had not ended by SINCE_NS.
 * Frees the contents of SYNTH.
 */
void synthesize_finish(struct synthesizer *synth, const struct tasks *tasks,
		       const struct kernel_image *kernel, uint64_t since_ns,
		       struct snapshot *snapshot);

#endif
