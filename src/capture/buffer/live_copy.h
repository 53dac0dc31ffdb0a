/*
 * Validates a copy that was made while the hardware kept writing.
 *
 * The head is published before the copy, which fixes the end of the snapshot, and after each part
 * of the copy, which shows what the hardware may have overwritten. That requires knowing about
 * every lap. SPE and TRBE report laps in AUX records (arm_spe_perf_aux_output_end(),
 * trbe_handle_overflow()). Intel PT does not (pt_event_stop()), so its newest sync point serves as
 * an anchor: a lap would overwrite the anchor's timestamp.
 *
 * The copier may be delayed at any point. If a step here returns false, the AUX state is still
 * correct, but the caller must stop the hardware and copy again.
 *
 * Example: a full Intel PT buffer of 1024K with nothing saved. All offsets are in K.
 *
 *          476     496     536     604                 1490    1500    1520    1560
 *          |-------|-------|-------|-------------------|-------|.......|.......|
 *          |<------- part 1 ------>|<-------- part 2 --------->|
 *          | lost  |<--------------- snapshot ---------------->|
 *                                                      anchor  head 1  head 2  head 3
 *
 *   1. Head 1 is 1500, so the range to copy is 476 to 1500.
 *   2. Part 1, the oldest eighth, is copied. Head 2 is 1520, so the bytes before 1520 - 1024 = 496
 *      may have been overwritten first. They count as lost, and the copy is valid from 496 to 604.
 *   3. Part 2 is copied. Head 3 is 1560, so the buffer is overwritten up to 536. Those bytes were
 *      validated in step 2, so nothing more is lost. 1500 to 1560 is left for the next snapshot.
 */
#ifndef CAPTURE_BUFFER_LIVE_COPY_H
#define CAPTURE_BUFFER_LIVE_COPY_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/trace_gauge.h"

enum {
	TRIPWIRE_SIZE = 128
};

/* Start with { 0 }. */
struct live_copy {
	/* For HEAD_OFFSET: the newest sync point. While it is intact, there was no lap. */
	struct sync_point anchor;
	uint64_t reached; /* an AUX offset reached before the first publication */
	struct wrap_canary canary;
	bool canary_pending; /* CANARY was read by live_copy_mark_end but is not in use yet */
};

/*
 * Detects that the hardware has reached an offset, without a system call. It is only a hint,
 * because a loop can write the same bytes again.
 */
struct tripwire {
	uint64_t aux_offset;
	uint8_t bytes[TRIPWIRE_SIZE];
};

/* Call it after head_start. It faults in its memory, which during a copy would cost history. */
void live_copy_start(struct live_copy *live, const struct aux_state *aux);
void live_copy_free(struct live_copy *live);

/*
 * Returns whether copies of this buffer can be validated, which requires that every lap can be
 * detected.
 */
bool live_copy_is_possible(const struct trace_gauge *gauge);

/*
 * Call it after trace_gauge_locate and before the first publication. Returns false if there is no
 * anchor, or if records or trace were lost.
 */
bool live_copy_prepare(struct live_copy *live, const struct trace_gauge *gauge);

/*
 * Brings the AUX state up to the first publication. Read HEAD after publishing, and handle the AUX
 * records after reading HEAD. Returns false if a lap cannot be ruled out.
 */
bool live_copy_mark_end(struct live_copy *live, struct aux_state *aux, uint64_t head,
			uint64_t time_ns);

/*
 * Call it after each later publication, with HEAD read as above. Sets *INTACT to the oldest stream
 * offset that is not overwritten. Returns false if a lap cannot be ruled out.
 */
bool live_copy_validate(struct live_copy *live, struct aux_state *aux, uint64_t head,
			uint64_t *intact);

/*
 * Returns whether the AUX records that validation needs have arrived for HEAD. That is in doubt
 * only if HEAD was published by an interrupt or a context switch, and not by the caller.
 */
bool live_copy_has_records_up_to(const struct aux_state *aux, uint64_t head);

void tripwire_set(struct tripwire *wire, const struct aux_state *aux, uint64_t aux_offset);
bool tripwire_hit(const struct tripwire *wire, const struct aux_state *aux);

#endif
