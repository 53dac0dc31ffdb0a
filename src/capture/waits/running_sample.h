/* Takes one sample of a thread that is on a CPU, for which /proc shows no stack. */
#ifndef CAPTURE_WAITS_RUNNING_SAMPLE_H
#define CAPTURE_WAITS_RUNNING_SAMPLE_H

#include <stdint.h>

#include "base/snapshot.h"
#include "capture/plan/plan_waits.h"

/*
 * Appends the sample to OUT, and its event to SNAPSHOT's. It does neither if the thread does not
 * run within a few milliseconds, or cannot be sampled.
 */
void running_sample_take(const struct wait_plan *plan, int32_t tid, struct snapshot *snapshot,
			 struct bytes *out);

#endif
