/* Follows a driver's head and AUX records, whichever way it keeps them, into a ledger. */
#ifndef CAPTURE_BUFFER_HEAD_H
#define CAPTURE_BUFFER_HEAD_H

#include <stddef.h>
#include <stdint.h>

#include "base/record.h"
#include "capture/buffer/aux_state.h"

/* Call it once the areas are added, before anything is written to them. */
void head_start(struct aux_state *aux_state);

/* Give it every AUX record of area INDEX, in order. */
void head_follow_record(struct aux_state *aux_state, size_t index, const struct aux_record *record,
			uint64_t time_ns);

/* Records of this area were lost at this point of the order. */
void head_lose_records(struct aux_state *aux_state, size_t area);

/*
 * Completes the ledger from aux_head. All records up to HEAD have been followed, and if the area
 * is overwritten its writer is stopped. MIN is a place that the writer is known to have reached.
 */
void head_settle(struct aux_state *aux_state, size_t index, uint64_t head, uint64_t min,
		 uint64_t time_ns);

/* HEAD_OFFSET: completes the ledger up to AUX_OFFSET, where the writer stopped. The guard stays. */
void head_move_to(struct aux_state *aux_state, uint64_t aux_offset, uint64_t time_ns);

/* The first place from MIN on that lies at OFFSET. */
uint64_t head_unwrap(const struct aux_state *aux_state, uint64_t min, uint64_t offset);

#endif
