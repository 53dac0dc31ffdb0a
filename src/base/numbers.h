/* Arithmetic helpers. auxtop builds only for little-endian hosts with a 64-bit size_t. */
#ifndef BASE_NUMBERS_H
#define BASE_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(sizeof(size_t) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "auxtop needs a 64-bit little-endian host");

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A count, size or time that is not known. It is "unknown" on screen and null in JSON. */
#define UNKNOWN UINT64_MAX

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* Saturating subtraction: returns A - B, or 0 if B is larger. */
static inline uint64_t sub_sat(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static inline uint64_t round_up(uint64_t value, uint64_t step)
{
	return (value + step - 1) / step * step;
}

/* Rounds VALUE up to a power of two. VALUE must be at most 2^63. */
static inline uint64_t power_of_two_above(uint64_t value)
{
	return value <= 1 ? 1 : UINT64_C(1) << (64 - __builtin_clzll(value - 1));
}

/* Returns VALUE * NUMERATOR / DENOMINATOR. The intermediate product cannot overflow. */
static inline uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	__extension__ typedef unsigned __int128 wide;

	return (uint64_t)((wide)value * numerator / denominator);
}

/* Returns -1, 0 or 1. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

/* Compares two elements of an array of uint64_t, for qsort(). */
static inline int compare_u64_items(const void *a, const void *b)
{
	return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

#endif
