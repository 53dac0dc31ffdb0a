/* The samples of the events that were recorded beside hardware trace. */
#ifndef DECODE_EVENTS_OTHER_EVENTS_H
#define DECODE_EVENTS_OTHER_EVENTS_H

#include "decode/events/events.h"

/*
 * Calls HANDLE for each such sample, as TRACED_OTHER_SAMPLE. This is a walk of its own, so its
 * threads have their own indexes. It does nothing for sampled stacks, whose walk has the option
 * OTHER_EVENTS. Fails as events_walk() does.
 */
bool other_events_walk(struct decoding *decoding, const struct walk_options *options,
		       event_handler handle, void *context, struct error *err);

#endif
