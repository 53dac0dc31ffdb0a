/* Unwinds the user stack of a sample with DWARF call frame information. */
#ifndef DECODE_EVENTS_UNWIND_H
#define DECODE_EVENTS_UNWIND_H

#include "decode/events/walk.h"

/* Finds the sample's user stack, innermost first. Returns how many frames, up to MAX. */
size_t unwind_sample(struct walk *walk, struct thread_state *state,
		     const struct event_sample *taken, struct code_point *points, size_t max);

/*
 * Finds the caller of LEAF, the innermost frame in user space, if arm64's link register still
 * holds its address; else NULL. A chain of frame pointers lacks that frame.
 */
const struct code_point *unwind_leaf_caller(struct walk *walk, struct thread_state *state,
					    const struct event_sample *taken,
					    const struct code_point *leaf);

#endif
