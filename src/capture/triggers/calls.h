/*
 * Pairs function entries with their exits. An open call is identified by its process and stack
 * pointer, which differ between threads, recursive calls and coroutines.
 */
#ifndef CAPTURE_TRIGGERS_CALLS_H
#define CAPTURE_TRIGGERS_CALLS_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/triggers/probes.h"

enum {
	MAX_OPEN_CALLS = 65536 /* exceptions and longjmp leave calls that never exit */
};

/* Start with { 0 }. */
struct calls {
	struct map open;
	uint64_t lost_until_ns;
};

/* Pass every hit, in time order. Returns true and sets *DURATION_NS if HIT ends a call. */
bool calls_process_hit(struct calls *calls, const struct hit *hit, uint64_t *duration_ns);

void calls_free(struct calls *calls);

#endif
