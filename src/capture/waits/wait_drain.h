/* Reads the data areas of the events for waits, in place and in order of time. */
#ifndef CAPTURE_WAITS_WAIT_DRAIN_H
#define CAPTURE_WAITS_WAIT_DRAIN_H

#include <stdint.h>

#include "capture/waits/wait_events.h"
#include "capture/waits/wait_tracker.h"

/*
 * Passes the records up to UNTIL_NS to TRACKER, notes the periods in which the kernel dropped some,
 * and adds the stacks to each CPU's budgets. Returns the number of records.
 */
size_t wait_events_drain(struct wait_events *events, struct wait_tracker *tracker,
			 uint64_t until_ns);

#endif
