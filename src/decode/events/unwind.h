/* Unwinds the user stack of a sample with DWARF call frame information. */
#ifndef DECODE_EVENTS_UNWIND_H
#define DECODE_EVENTS_UNWIND_H

#include "decode/events/walk.h"

enum stack_end {
	STACK_WHOLE,  /* it reaches the thread's entry function */
	STACK_CUT,    /* it has more frames than were asked for, or than the sample's copy has */
	STACK_BROKEN, /* the caller of its last frame could not be found */
};

/*
 * Stores up to MAX frames of the sample's user stack in POINTS, innermost first, and returns how
 * many. Sets *END to the reason that there are no more.
 */
size_t unwind_sample(struct walk *walk, struct thread_state *state,
		     const struct event_sample *taken, struct code_point *points, size_t max,
		     enum stack_end *end);

/*
 * Returns the caller of LEAF, the innermost user frame, if its address is in arm64's link register
 * or in the top of an x86 stack, and otherwise NULL. A frame-pointer chain omits that frame.
 */
const struct code_point *unwind_leaf_caller(struct walk *walk, struct thread_state *state,
					    const struct event_sample *taken,
					    const struct code_point *leaf);

#endif
