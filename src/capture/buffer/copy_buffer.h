/* The destination of the next copy of a buffer, faulted in beforehand to make the copy fast. */
#ifndef CAPTURE_BUFFER_COPY_BUFFER_H
#define CAPTURE_BUFFER_COPY_BUFFER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/extent.h"

/* Start with { 0 }. */
struct copy_buffer {
	uint8_t *bytes;
	uint64_t size;
	uint64_t faulted; /* this many of the first bytes are faulted in */
};

/*
 * Grows the buffer to at least SIZE, which may move it. Returns false and changes nothing if memory
 * is short.
 */
bool copy_buffer_reserve(struct copy_buffer *copy, uint64_t size);

/* Faults in the first SIZE bytes, which must be reserved. */
void copy_buffer_prefault(struct copy_buffer *copy, uint64_t size);

/*
 * Returns the first SIZE bytes, which must have been written, as an extent that the caller owns.
 * The buffer keeps the rest.
 */
struct extent copy_buffer_detach(struct copy_buffer *copy, uint64_t size);

void copy_buffer_free(struct copy_buffer *copy);

#endif
