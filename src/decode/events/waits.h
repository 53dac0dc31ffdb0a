/*
 * Measures the time that threads spend off the CPU. A wait counts only as far as the switch records
 * reach: it is cut at the ends of the snapshot, at its holes, and at the ends of the filter's time.
 */
#ifndef DECODE_EVENTS_WAITS_H
#define DECODE_EVENTS_WAITS_H

#include "decode/events/walk.h"

/* Finds the threads that are traced, since one that only waits leaves no record. */
void waits_begin(struct walk *walk);

/* Reports the switch, and with a switch in, the wait that it ends. */
void waits_add_switch(struct walk *walk, struct thread_state *state,
		      const struct context_switch *change);

/* Ends the waits that the hole hides the rest of. Call it at the time at which the hole starts. */
void waits_add_hole(struct walk *walk, const struct hole *hole);

/* Returns the time after which no wait counts, or UNKNOWN. */
uint64_t waits_end_time(const struct walk *walk);

/* Reports the waits that are under way at waits_end_time(). Call it at that time. */
void waits_end(struct walk *walk);

#endif
