/* Reads the data areas of the events for waits, in place and in order of time. */
#ifndef CAPTURE_WAITS_WAIT_DRAIN_H
#define CAPTURE_WAITS_WAIT_DRAIN_H

#include <stdint.h>

#include "capture/waits/wait_events.h"
#include "capture/waits/wait_tracker.h"

/* A CPU takes one stack in this time on average. Each costs its thread a few microseconds. */
#define STACK_INTERVAL_NS NS_PER_MS
/* How far the stacks may get ahead of that rate before they are turned off. */
#define STACK_BURST_NS (500 * NS_PER_MS)

/*
 * Passes the records up to UNTIL_NS to TRACKER, notes the periods in which the kernel dropped some,
 * and adds the stacks to each CPU's budgets. Returns the number of records.
 */
size_t wait_events_drain(struct wait_events *events, struct wait_tracker *tracker,
			 uint64_t until_ns);

#endif
