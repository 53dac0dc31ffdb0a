/*
 * Records why threads wait. A thread of its own reads every switch and wake-up on the machine, and
 * keeps the waits by their length. The target's stacks are sampled at its switches, up to a rate at
 * which that stays cheap; beyond it, the stacks of long waits and of some short ones are read
 * from /proc.
 *
 * Every function accepts NULL for WAITS, and then does nothing.
 */
#ifndef CAPTURE_WAITS_WAITS_H
#define CAPTURE_WAITS_WAITS_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/plan/plan.h"
#include "capture/system/perf_clock.h"

struct waits;

/*
 * Starts to record the waits of the threads TIDS, or of PLAN's CPUs. With ON_EXEC, their stacks
 * are taken from their next exec on; otherwise it starts paused. PLAN must outlive the result.
 * Returns NULL if PLAN has no waits or they cannot be recorded. Tells LISTENER what is missing.
 */
struct waits *waits_open(const struct plan *plan, const struct ids *tids, bool on_exec,
			 const struct perf_clock *clock, const struct listener *listener);
void waits_close(struct waits *waits);

void waits_pause(struct waits *waits);

/* TIDS are the target's threads. Those that are blocked already are read from /proc. */
void waits_resume(struct waits *waits, const struct ids *tids);

/* Call it when CLOCK has been adjusted. */
void waits_set_clock(struct waits *waits, const struct perf_clock *clock);

uint64_t waits_locked_bytes(struct waits *waits);

/*
 * Adds the events to SNAPSHOT, and a chunk with the waits that had not ended by SINCE_NS. Returns
 * that chunk, which lacks its generation, or NULL. If STUCK_TID is not 0 and that thread is
 * running, the chunk ends with a sample of it, which may take some milliseconds.
 */
struct chunk *waits_take(struct waits *waits, uint64_t since_ns, int32_t stuck_tid,
			 struct snapshot *snapshot);

#endif
