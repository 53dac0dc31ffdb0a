/* Reports the time that the snapshot does not cover, and how much of a triggered call it holds. */
#ifndef DECODE_EVENTS_HOLES_H
#define DECODE_EVENTS_HOLES_H

#include "decode/events/walk.h"

/* Finds the call that fired the trigger, if there is one. */
void holes_begin(struct walk *walk);

/*
 * Reports a hole, at the time at which it starts. NEXT_NS is the time of the next step from its
 * buffer, or UNKNOWN.
 */
void holes_add(struct walk *walk, const struct hole *hole, uint64_t next_ns);

/* Notes that the triggered call's thread is on CPU at TIME. With LEAVES, it is switched out. */
void holes_add_running(struct walk *walk, int32_t cpu, uint64_t time, bool leaves);

/* Counts a gap against the triggered call. STATE is the thread that had it, or NULL. */
void holes_add_gap(struct walk *walk, const struct thread_state *state, uint64_t time);

/* Completes the result's PERIOD, UNCOVERED_NS and CALL. */
void holes_end(struct walk *walk);

#endif
