/*
 * The recent records of an event mmap other than trace: context switches, AUX records and the
 * samples of other events.
 */
#ifndef CAPTURE_BUFFER_SIDEBAND_H
#define CAPTURE_BUFFER_SIDEBAND_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/history.h"

struct sideband {
	struct history history;
	struct sample_id running; /* the thread at the oldest record; tid -1 if unknown */
	uint64_t dropped_ns;      /* the time of the newest record that was dropped, or 0 */
	uint64_t saved;           /* the stream offset at which the last snapshot ended */
	uint64_t unsaved_drops;
};

void sideband_start(struct sideband *sideband, uint64_t capacity);
void sideband_free(struct sideband *sideband);

/* Updates RUNNING, the thread on the CPU, from RECORD. Returns the record's time. */
uint64_t sideband_track_running(struct sample_id *running, const struct record *record);

/* Adds a record, and drops the oldest ones if the capacity is exceeded. */
void sideband_add(struct sideband *sideband, const struct record *record);

/*
 * Returns the stream offset of the first record needed to decode trace from SINCE_NS on. Sets
 * RUNNING to the thread that was running at that record.
 */
uint64_t sideband_find(const struct sideband *sideband, uint64_t since_ns,
		       struct sample_id *running);

#endif
