/*
 * Finds a writer between two AUX records by what it changed: a few bytes at each of many places
 * in the buffer are compared with the reading before.
 */
#ifndef CAPTURE_BUFFER_CONTENT_GAUGE_H
#define CAPTURE_BUFFER_CONTENT_GAUGE_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/aux_state.h"

enum {
	CONTENT_PROBES = 256
};

/* Start with { 0 }, which is what a new buffer looks like. */
struct content_gauge {
	uint64_t prints[CONTENT_PROBES];
	uint64_t aux_offset; /* never ahead of the writer */
};

/* False if the writer was too fast to be found: AUX_OFFSET is then only the published head. */
bool content_gauge_read(struct content_gauge *gauge, const struct aux_state *aux_state);

#endif
