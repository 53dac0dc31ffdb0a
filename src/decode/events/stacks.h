/* Turns samples and SPE operations into events with stacks. */
#ifndef DECODE_EVENTS_STACKS_H
#define DECODE_EVENTS_STACKS_H

#include "decode/events/walk.h"

void stacks_add_sample(struct walk *walk, const struct event_sample *taken);
void stacks_add_operation(struct walk *walk, struct thread_state *state, const struct step *step,
			  const struct operation *operation);

#endif
