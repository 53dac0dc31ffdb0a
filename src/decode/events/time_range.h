/* Decides how much of each track a walk with a time range must decode. */
#ifndef DECODE_EVENTS_TIME_RANGE_H
#define DECODE_EVENTS_TIME_RANGE_H

#include "decode/events/walk.h"

/* Sets the walk's PARTS, which the caller frees, and its result's DECODED and STACKS_FROM_NS. */
void time_range_begin(struct walk *walk);

#endif
