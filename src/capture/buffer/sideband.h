/* A tap's recent records other than trace: switches, AUX records, the samples of other events. */
#ifndef CAPTURE_BUFFER_SIDEBAND_H
#define CAPTURE_BUFFER_SIDEBAND_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/history.h"

struct sideband {
	struct history history;
	struct sample_id
		running; /* who ran when the oldest record was written; a tid of -1 if unknown */
	uint64_t dropped_ns; /* the time of the newest record that was dropped, or 0 */
	uint64_t saved;      /* the position up to which a snapshot has had them */
	uint64_t unsaved_drops;
};

void sideband_start(struct sideband *sideband, uint64_t capacity);
void sideband_free(struct sideband *sideband);

void sideband_add(struct sideband *sideband, const struct record *record);

/*
 * The position of the first record that explains trace from SINCE_NS on. RUNNING gets the thread
 * that ran at that position.
 */
uint64_t sideband_find(const struct sideband *sideband, uint64_t since_ns,
		       struct sample_id *running);

#endif
