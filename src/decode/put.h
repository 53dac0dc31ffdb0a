/* Formats text many times faster than printf. Each returns the new end, and terminates nothing. */
#ifndef DECODE_PUT_H
#define DECODE_PUT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline char *put_text(char *at, const char *text)
{
	return mempcpy(at, text, strlen(text));
}

/* At least LEAST digits. */
static inline char *put_digits(char *at, uint64_t value, unsigned least)
{
	unsigned count = (67 - (unsigned)__builtin_clzll(value | 1)) / 4;

	count = count < least ? least : count;
	for (unsigned i = count; i--; value >>= 4)
		at[i] = "0123456789abcdef"[value & 15];
	return at + count;
}

static inline char *put_hex(char *at, const char *label, uint64_t value)
{
	return put_digits(put_text(put_text(at, label), "0x"), value, 1);
}

static inline char *put_decimal(char *at, const char *label, uint64_t value)
{
	char digits[20];
	size_t count = 0;

	at = put_text(at, label);
	do
		digits[count++] = (char)('0' + value % 10);
	while (value /= 10);
	while (count)
		*at++ = digits[--count];
	return at;
}

#endif
