/* Unwinds the user stack of a sample with DWARF call frame information. */
#ifndef DECODE_EVENTS_UNWIND_H
#define DECODE_EVENTS_UNWIND_H

#include "decode/events/walk.h"

/*
 * Stores up to MAX frames of the sample's user stack in POINTS, innermost first, and returns how
 * many. Sets *CUT if there are more frames than MAX, or than the sample's copy of the stack has.
 */
size_t unwind_sample(struct walk *walk, struct thread_state *state,
		     const struct event_sample *taken, struct code_point *points, size_t max,
		     bool *cut);

/*
 * Returns the caller of LEAF, the innermost user frame, if arm64's link register still holds its
 * address, and otherwise NULL. A frame-pointer chain omits that frame.
 */
const struct code_point *unwind_leaf_caller(struct walk *walk, struct thread_state *state,
					    const struct event_sample *taken,
					    const struct code_point *leaf);

#endif
