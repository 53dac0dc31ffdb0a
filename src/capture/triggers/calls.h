/*
 * Pairs a function's entries with its exits. An open call is known by its process and its stack
 * pointer, which no other thread, recursion or coroutine shares.
 */
#ifndef CAPTURE_TRIGGERS_CALLS_H
#define CAPTURE_TRIGGERS_CALLS_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/triggers/probes.h"

enum {
	MAX_OPEN_CALLS = 65536 /* exceptions and longjmp leave calls open for ever */
};

/* Start with { 0 }. */
struct calls {
	struct map open;
	uint64_t blind_until_ns;
};

/* Takes every hit, in the order of time. True, with its duration, if HIT ends a call. */
bool calls_follow(struct calls *calls, const struct hit *hit, uint64_t *duration_ns);

void calls_free(struct calls *calls);

#endif
