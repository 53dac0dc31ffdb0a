/* Small arithmetic. auxtop builds for little-endian hosts with a 64-bit size_t. */
#ifndef BASE_NUMBERS_H
#define BASE_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Static_assert(sizeof(size_t) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
	       "auxtop needs a 64-bit little-endian host");

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A count, size or time that nobody can tell: "unknown" on screen, null in JSON. */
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

/* A - B, or 0 where B is the larger. */
static inline uint64_t sub_sat(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static inline uint64_t round_up(uint64_t value, uint64_t step)
{
	return (value + step - 1) / step * step;
}

/* VALUE is at most 2^63. */
static inline uint64_t power_of_two_above(uint64_t value)
{
	return value <= 1 ? 1 : UINT64_C(1) << (64 - __builtin_clzll(value - 1));
}

/* VALUE * NUMERATOR / DENOMINATOR, with no overflow in between. */
static inline uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator)
{
	__extension__ typedef unsigned __int128 wide;

	return (uint64_t)((wide)value * numerator / denominator);
}

/* -1, 0 or 1, for qsort. */
static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

#endif
