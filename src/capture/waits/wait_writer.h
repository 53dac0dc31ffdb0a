/* Turns a list of waits into the records of a snapshot. */
#ifndef CAPTURE_WAITS_WAIT_WRITER_H
#define CAPTURE_WAITS_WAIT_WRITER_H

#include <stdint.h>

#include "capture/plan/plan_waits.h"
#include "capture/waits/wait_store.h"

/*
 * Returns LIST's records and notes in order of time, each once. It leaves out the waits of other
 * threads that cannot explain one of the target's. The notes get the event ID NOTE_ID.
 */
struct bytes waits_write(const struct wait_list *list, const struct wait_plan *plan,
			 uint64_t note_id);

#endif
