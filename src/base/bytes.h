/* A growable byte buffer. Numbers are stored little-endian. Initialize it with { 0 }. */
#ifndef BASE_BYTES_H
#define BASE_BYTES_H

#include <stddef.h>
#include <stdint.h>

struct bytes {
	uint8_t *data;
	size_t size;
	size_t capacity;
};

/* Appends SIZE bytes for the caller to fill in. The pointer is valid until the next append. */
uint8_t *bytes_extend(struct bytes *bytes, size_t size);

void bytes_add(struct bytes *bytes, const void *data, size_t size);
void bytes_add_zeros(struct bytes *bytes, size_t size);
void bytes_add_u16(struct bytes *bytes, uint16_t value);
void bytes_add_u32(struct bytes *bytes, uint32_t value);
void bytes_add_u64(struct bytes *bytes, uint64_t value);

/* Adds TEXT, its terminator, and zeros up to a multiple of STEP bytes. */
void bytes_add_padded(struct bytes *bytes, const char *text, size_t step);

void bytes_free(struct bytes *bytes);

#endif
