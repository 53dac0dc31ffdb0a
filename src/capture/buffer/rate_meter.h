/* Computes a rate and a buffer's look-back from samples of a growing byte count. */
#ifndef CAPTURE_BUFFER_RATE_METER_H
#define CAPTURE_BUFFER_RATE_METER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/queue.h"
#include "base/snapshot.h"

struct rate_sample {
	uint64_t time_ns;
	uint64_t total;
};

struct rate_meter {
	uint64_t size;
	struct queue marks; /* samples spread over the newest SIZE bytes */
	struct rate_sample latest;
	struct rate_sample older; /* the start of the current rate window */
	struct rate_sample newer; /* the start of the next window */
	uint64_t grew_ns;         /* when the total was first seen at its present value */
	struct tally rate;
	uint64_t rate_ns; /* when the rate was last exact */
};

void rate_meter_start(struct rate_meter *meter, uint64_t size, uint64_t now_ns);
void rate_meter_free(struct rate_meter *meter);

/* Adds a sample whose total is exact. It is ignored if the time or the total goes backwards. */
void rate_meter_note(struct rate_meter *meter, uint64_t time_ns, uint64_t total);

/*
 * Adds a sample whose total is a lower bound, because an unknown amount was missed since the
 * previous sample.
 */
void rate_meter_note_bound(struct rate_meter *meter, uint64_t time_ns, uint64_t total);

/* Returns whether nothing was written during the latest samples. */
bool rate_meter_idle(const struct rate_meter *meter);

/* Returns the time over which the newest SIZE bytes were written, or UNKNOWN. */
uint64_t rate_meter_holds(const struct rate_meter *meter);

#endif
