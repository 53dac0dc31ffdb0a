/* Turns sightings of a growing count of bytes into a rate, and the time that a buffer holds. */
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
	struct queue marks; /* sightings spread over the newest SIZE bytes */
	struct rate_sample latest;
	struct rate_sample older; /* the rate is taken from here */
	struct rate_sample newer; /* and will be from here */
	uint64_t grew_ns;         /* when the total was first seen at its present value */
	struct tally rate;
	uint64_t rate_ns; /* when the rate was last exact */
};

void rate_meter_start(struct rate_meter *meter, uint64_t size, uint64_t now_ns);
void rate_meter_free(struct rate_meter *meter);

/* The total was exactly this. A sighting that goes back in time or in bytes is ignored. */
void rate_meter_note(struct rate_meter *meter, uint64_t time_ns, uint64_t total);

/* It was at least this: an unknown amount has passed uncounted since the sighting before. */
void rate_meter_note_bound(struct rate_meter *meter, uint64_t time_ns, uint64_t total);

/* Whether the latest sightings saw nothing written. */
bool rate_meter_idle(const struct rate_meter *meter);

/* The time over which the newest SIZE bytes were written, or UNKNOWN. */
uint64_t rate_meter_holds(const struct rate_meter *meter);

#endif
