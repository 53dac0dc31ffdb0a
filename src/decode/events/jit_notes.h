/* The notes about JIT code that has no names, or whose jitdump has a fault. */
#ifndef DECODE_EVENTS_JIT_NOTES_H
#define DECODE_EVENTS_JIT_NOTES_H

#include "decode/events/walk.h"

void jit_notes_write(struct walk *walk);

#endif
