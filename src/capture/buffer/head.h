/*
 * Converts a driver's aux_head and AUX records into the AUX offsets of aux_state.h. In overwrite
 * mode each driver reports them in one of three ways. In normal mode the head always counts bytes.
 *
 * HEAD_OFFSET (pt_event_stop(), bts_event_stop()): aux_head is an index into the area, and laps
 * leave no record. Example: wrap = 65536, the last head was at AUX offset 70000 (index 4464), the
 * canary is the 6144 bytes before it, and aux_head is now 10000.
 *
 *   AUX offset  63856      70000           75536                     141072
 *               |  canary  |   5536 new    |  one more lap (65536)?  |
 *   index       63856      4464            10000                     10000
 *
 * head_unwrap(70000, 10000) is 75536. If the canary is intact, exactly 5536 bytes are new. If it
 * changed, the head is at 141072 or whole laps beyond, and at least 5536 bytes are lost.
 *
 * HEAD_WRAPPING (arm_spe_perf_aux_output_end()): a record has the index of its end and its true
 * size. With wrap = 8192 and the head at 12272 (index 4080), a record with offset 8176 and size
 * 4080 starts at index 4096, which is AUX offset 12288. The 16 bytes before it are padding.
 *
 * HEAD_COUNTER (trbe_handle_overflow(), tmc_update_etr_buffer()): a record has the AUX offset of
 * its end and its true size. Offset 20000 and size 3000 mean the bytes from 17000 to 20000.
 */
#ifndef CAPTURE_BUFFER_HEAD_H
#define CAPTURE_BUFFER_HEAD_H

#include <stddef.h>
#include <stdint.h>

#include "base/record.h"
#include "capture/buffer/aux_state.h"

/*
 * Sets the first wrap canary. Call it after the areas are added and before anything is written to
 * them.
 */
void head_start(struct aux_state *aux);

/* Accounts for an AUX record of area INDEX. Pass every record, in order. */
void head_handle_record(struct aux_state *aux, size_t index, const struct aux_record *record,
			uint64_t time_ns);

/* Notes that records of this area were lost at this point in the sequence. */
void head_records_lost(struct aux_state *aux, size_t area);

/*
 * Brings the state up to HEAD, the value of aux_head. All records up to HEAD must have been
 * handled, and in overwrite mode the hardware must be stopped. REACHED is an AUX offset that the
 * hardware is known to have reached, or 0.
 */
void head_update(struct aux_state *aux, size_t index, uint64_t head, uint64_t reached,
		 uint64_t time_ns);

/*
 * For HEAD_OFFSET: brings the state up to AUX_OFFSET, where the hardware stopped. It does not move
 * the canary.
 */
void head_move_to(struct aux_state *aux, uint64_t aux_offset, uint64_t time_ns);

/* Returns the first AUX offset at or after FROM that equals OFFSET modulo the wrap. */
uint64_t head_unwrap(const struct aux_state *aux, uint64_t from, uint64_t offset);

#endif
