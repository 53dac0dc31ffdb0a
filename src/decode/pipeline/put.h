/*
 * Formats text many times faster than printf(). Each function returns the new end of the text,
 * which need not be terminated, and may overwrite PUT_SLACK bytes beyond that end.
 */
#ifndef DECODE_PIPELINE_PUT_H
#define DECODE_PIPELINE_PUT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
	PUT_SLACK = 16
};

static inline char *put_text(char *at, const char *text)
{
	size_t size = strlen(text);

	memcpy(at, text, size + 1);
	return at + size;
}

/*
 * Writes at least MIN hex digits. All sixteen are computed at once, which compiles to SSE2 or NEON.
 */
static inline char *put_digits(char *at, uint64_t value, unsigned min)
{
	typedef uint8_t octets __attribute__((vector_size(8)));
	typedef uint16_t pairs __attribute__((vector_size(16)));
	typedef int8_t digits __attribute__((vector_size(16)));
	unsigned needed = (67 - (unsigned)__builtin_clzll(value | 1)) / 4;
	unsigned count = needed < min ? min : needed;
	pairs wide = __builtin_convertvector((octets)__builtin_bswap64(value << (64 - 4 * count)),
					     pairs);
	digits text = (digits)((wide >> 4 | wide << 8) & 0x0f0f);

	text += '0' + ((text > 9) & ('a' - '0' - 10));
	memcpy(at, &text, sizeof(text));
	return at + count;
}

static inline char *put_hex(char *at, const char *label, uint64_t value)
{
	return put_digits(put_text(put_text(at, label), "0x"), value, 1);
}

/*
 * Returns eight decimal digits, the first in the lowest byte. Each step splits all groups of digits
 * in half at once.
 */
static inline uint64_t eight_digits(uint64_t value)
{
	uint64_t fours = value / 10000 | value % 10000 << 32;
	uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007f0000007f);
	uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000f000f000f000f);

	return tens | (twos - 10 * tens) << 8;
}

static inline char *put_eight(char *at, uint64_t digits, unsigned skipped)
{
	digits = (digits | UINT64_C(0x3030303030303030)) >> 8 * skipped;
	memcpy(at, &digits, sizeof(digits));
	return at + 8 - skipped;
}

static inline char *put_decimal(char *at, const char *label, uint64_t value)
{
	const uint64_t step = 100000000;
	uint64_t lower[2], first;
	size_t count = 0;

	at = put_text(at, label);
	if (value < 10) {
		*at = (char)('0' + value);
		return at + 1;
	}
	for (; value >= step; value /= step)
		lower[count++] = value % step;
	first = eight_digits(value);
	at = put_eight(at, first, (unsigned)__builtin_ctzll(first) / 8);
	while (count)
		at = put_eight(at, eight_digits(lower[--count]), 0);
	return at;
}

#endif
