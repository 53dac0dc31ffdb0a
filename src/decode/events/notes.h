/* Writes the notes that say what a walk's results do not cover. */
#ifndef DECODE_EVENTS_NOTES_H
#define DECODE_EVENTS_NOTES_H

#include "decode/events/walk.h"

/* Adds them to walk->result. Call it once, after the last event. */
void notes_write(struct walk *walk);

#endif
