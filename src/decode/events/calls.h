/* Maintains each thread's call stack from instruction flow. */
#ifndef DECODE_EVENTS_CALLS_H
#define DECODE_EVENTS_CALLS_H

#include "decode/events/walk.h"

/* These three handle STEP_RANGE, STEP_INTERRUPT and STEP_PAUSE. */
void calls_run(struct walk *walk, struct thread_state *state, const struct step *range);
void calls_interrupt(struct walk *walk, struct thread_state *state, const struct step *step);
void calls_pause(struct walk *walk, struct thread_state *state);
/*
 * Directly after calls_run(), does the same for the ranges that follow it in STEPS, up to END and
 * to the time UNTIL. It is quicker, and stops at anything but a plain branch. Returns the first
 * step that it has left.
 */
const struct step *calls_run_on(struct walk *walk, struct thread_state *state,
				const struct step *steps, const struct step *end, uint64_t until);
/* Returns whether the thread's flow was suspended, and ADDRESS is not where it stopped. */
bool calls_resumes_elsewhere(const struct thread_state *state, uint64_t address);
/* Handles a no_code gap. The stack is kept, in case the flow returns into it. */
void calls_skip(struct walk *walk, struct thread_state *state, const struct step *gap);
/* Ends all frames, and forgets where the thread was. */
void calls_cut(struct walk *walk, struct thread_state *state);

#endif
