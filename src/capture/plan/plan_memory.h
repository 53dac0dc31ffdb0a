/*
 * The sizes of everything that accompanies a buffer, and the most memory that a recording can need:
 *
 *   for each buffer   the kernel's areas, auxtop's copy of the data area, the history of records
 *   two snapshots     one that is being written, and one that must not be refused, as at the exit
 *   the waits         see plan_waits.h
 *   the queue         further snapshots that wait for the disk, in whatever the limit leaves
 *
 * BUFFER is the size of each buffer.
 */
#ifndef CAPTURE_PLAN_PLAN_MEMORY_H
#define CAPTURE_PLAN_PLAN_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/plan/plan.h"

/* The disk writer's queue may hold this much more than one copy of the buffers. */
#define QUEUE_HEADROOM (6 * MIB)

/* Returns the size of the data area. If locked memory is SCARCE, it leaves more for the trace. */
uint64_t plan_records_size(const struct plan *plan, uint64_t buffer, bool scarce);

/* Return how much sideband is kept, and how many bytes of drained samples. */
uint64_t plan_sideband_size(const struct plan *plan, uint64_t buffer);
uint64_t plan_history_size(const struct plan *plan, uint64_t buffer);

/* Returns the size at which full mode starts a new file. It gathers at most twice as much. */
uint64_t plan_file_size(const struct plan *plan);

/* Returns the most bytes that a snapshot takes from one buffer, or UINT64_MAX for all of them. */
uint64_t plan_snapshot_limit(const struct plan *plan);

/* Returns the memory that COUNT buffers need, with the shortest queue. */
uint64_t plan_memory_needed(const struct plan *plan, uint64_t buffer, uint64_t count);

/* Returns the size below which the queue can take another snapshot within the plan's limit. */
uint64_t plan_queue_limit(const struct plan *plan, uint64_t buffer, uint64_t count);

#endif
