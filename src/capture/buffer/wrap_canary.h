/*
 * Detects that the hardware has lapped the buffer when the driver does not count laps, as with
 * pt_event_stop() and bts_event_stop().
 */
#ifndef CAPTURE_BUFFER_WRAP_CANARY_H
#define CAPTURE_BUFFER_WRAP_CANARY_H

#include <stdint.h>

#include "capture/buffer/aux_state.h"

enum wrap_canary_state {
	CANARY_INTACT,
	CANARY_SAME, /* unchanged, but a loop could have written the same bytes again */
	CANARY_CHANGED,
};

/* Copies the bytes before AUX_OFFSET in the first area. The caller frees CANARY->bytes. */
void wrap_canary_set(struct wrap_canary *canary, const struct aux_state *aux, uint64_t aux_offset);

/*
 * Compares the part of the canary that ADVANCE new bytes would not overwrite. ADVANCE must be less
 * than a lap.
 */
enum wrap_canary_state wrap_canary_check(const struct wrap_canary *canary,
					 const struct aux_state *aux, uint64_t advance);

#endif
