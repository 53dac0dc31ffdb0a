/* A growable byte buffer. */
#include "base/bytes.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

uint8_t *bytes_extend(struct bytes *bytes, size_t size)
{
	if (!bytes->data || size > bytes->capacity - bytes->size) {
		bytes->capacity = max_u64(2 * bytes->capacity, bytes->size + max_u64(size, 64));
		bytes->data = must_realloc(bytes->data, bytes->capacity, 1);
	}
	bytes->size += size;
	return bytes->data + bytes->size - size;
}

void bytes_add(struct bytes *bytes, const void *data, size_t size)
{
	if (size)
		memcpy(bytes_extend(bytes, size), data, size);
}

void bytes_add_zeros(struct bytes *bytes, size_t size)
{
	memset(bytes_extend(bytes, size), 0, size);
}

void bytes_add_u16(struct bytes *bytes, uint16_t value)
{
	bytes_add(bytes, &value, sizeof(value));
}

void bytes_add_u32(struct bytes *bytes, uint32_t value)
{
	bytes_add(bytes, &value, sizeof(value));
}

void bytes_add_u64(struct bytes *bytes, uint64_t value)
{
	bytes_add(bytes, &value, sizeof(value));
}

void bytes_add_padded(struct bytes *bytes, const char *text, size_t step)
{
	size_t length = strlen(text);

	bytes_add(bytes, text, length);
	bytes_add_zeros(bytes, round_up(length + 1, step) - length);
}

void bytes_free(struct bytes *bytes)
{
	free(bytes->data);
	*bytes = (struct bytes){ 0 };
}
