/* Clocks, and the conversion from the trace's timestamps to perf's time. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

uint64_t clock_monotonic_ns(void);

/* Nanoseconds since 1970. */
uint64_t clock_wall_ns(void);

/* The counter that trace hardware stamps with: x86's TSC, Arm's virtual counter; 0 elsewhere. */
uint64_t clock_ticks(void);

/* RFC 3339 in UTC, to the millisecond. */
struct figure format_wall_time(uint64_t wall_ns);

/* What the kernel publishes in an event's control page, and perf.data holds as TIME_CONV. */
struct time_conversion {
	uint64_t shift; /* below 64 */
	uint64_t mult;  /* 0 if the kernel gives no conversion */
	uint64_t zero;
	uint64_t cycles;
	uint64_t mask;
	bool has_zero; /* without it only differences of ticks can be converted */
	bool is_short; /* the counter is narrower than 64 bits: CYCLES and MASK apply */
};

uint64_t ticks_to_ns(const struct time_conversion *conversion, uint64_t ticks);

#endif
