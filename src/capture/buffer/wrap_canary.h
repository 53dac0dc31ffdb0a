/* Tells whether a writer that counts no laps has come round again. */
#ifndef CAPTURE_BUFFER_WRAP_CANARY_H
#define CAPTURE_BUFFER_WRAP_CANARY_H

#include <stdint.h>

#include "capture/buffer/aux_state.h"

enum wrap_canary_state {
	CANARY_INTACT,
	CANARY_SAME, /* unchanged, but a loop could have written the same bytes again */
	CANARY_CHANGED,
};

/* Remembers the bytes before AUX_OFFSET in the ledger's first area. Release CANARY->bytes with
 * free. */
void wrap_canary_set(struct wrap_canary *canary, const struct aux_state *aux_state,
		     uint64_t aux_offset);

/* Looks at the part of the guard that ADVANCE new bytes, less than a lap, leave alone. */
enum wrap_canary_state wrap_canary_check(const struct wrap_canary *canary,
					 const struct aux_state *aux_state, uint64_t advance);

#endif
