/*
 * A bounds-checked reader of little-endian data. A read past the end returns zeros and sets FAILED,
 * after which every read fails.
 */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .left = size };
}

/* Consumes SIZE bytes and returns their start, or NULL if fewer are left. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	cursor->failed |= size > cursor->left;
	if (cursor->failed)
		return NULL;
	cursor->at += size;
	cursor->left -= size;
	return start;
}

/* Like cursor_take(), but safe against overflow when COUNT comes from the input. */
static inline const uint8_t *cursor_take_array(struct cursor *cursor, uint64_t count, size_t size)
{
	cursor->failed |= size && count > cursor->left / size;
	return cursor_take(cursor, count * size);
}

static inline void cursor_copy(struct cursor *cursor, void *out, size_t size)
{
	const uint8_t *start = cursor_take(cursor, size);

	if (start)
		memcpy(out, start, size);
	else
		memset(out, 0, size);
}

/* Reads an unsigned number of SIZE bytes. SIZE is at most 8. */
static inline uint64_t cursor_number(struct cursor *cursor, size_t size)
{
	uint64_t value = 0;

	cursor_copy(cursor, &value, size);
	return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return (uint8_t)cursor_number(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return (uint16_t)cursor_number(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return (uint32_t)cursor_number(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_number(cursor, 8);
}

/* Reads a NUL-terminated string. Returns "" if the input ends before the terminator. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
	const uint8_t *start = cursor_take(cursor, length + 1);

	return start ? (const char *)start : "";
}

#endif
