/*
 * Estimates the hardware's write offset between two AUX records. It compares a few bytes at each of
 * many offsets with the previous reading.
 */
#ifndef CAPTURE_BUFFER_CONTENT_GAUGE_H
#define CAPTURE_BUFFER_CONTENT_GAUGE_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/aux_state.h"

enum {
	CONTENT_PROBES = 256
};

/* Start with { 0 }, which matches an empty buffer. */
struct content_gauge {
	uint64_t hashes[CONTENT_PROBES];
	uint64_t aux_offset; /* never ahead of the hardware */
};

/*
 * Updates GAUGE->aux_offset. Returns false if the hardware was too fast to locate; the offset is
 * then only the published head.
 */
bool content_gauge_read(struct content_gauge *gauge, const struct aux_state *aux);

#endif
