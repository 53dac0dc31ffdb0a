/* Memory that waits, already faulted in, for the next copy of a buffer. */
#ifndef CAPTURE_BUFFER_COPY_BUFFER_H
#define CAPTURE_BUFFER_COPY_BUFFER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/extent.h"

/* Start with { 0 }. */
struct copy_buffer {
	uint8_t *bytes;
	uint64_t size;
	uint64_t warm; /* this many of the first bytes are faulted in */
};

/* Makes it at least SIZE large; its bytes may move. False, changing nothing, if memory is short. */
bool copy_buffer_reserve(struct copy_buffer *copy_buffer, uint64_t size);

/* Faults in the first SIZE bytes, which are reserved. */
void copy_buffer_prefault(struct copy_buffer *copy_buffer, uint64_t size);

/* Gives away the first SIZE bytes, which have been written, and keeps the rest. */
struct extent copy_buffer_detach(struct copy_buffer *copy_buffer, uint64_t size);

void copy_buffer_free(struct copy_buffer *copy_buffer);

#endif
