/* Clocks, their offsets, and the conversion from the trace's timestamps to perf's time. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

uint64_t clock_monotonic_ns(void);

/* Returns the nanoseconds since 1970. */
uint64_t clock_wall_ns(void);

/* Returns the CPU time that the calling thread has used. */
uint64_t clock_cpu_ns(void);

/*
 * Reads the counter that trace timestamps come from: the TSC on x86, and the virtual counter on
 * Arm. Returns 0 on other architectures.
 */
uint64_t clock_ticks(void);

/*
 * Returns the clock that READ reads minus CLOCK_MONOTONIC, modulo 2^64. READ is called a few times,
 * and the quickest call counts, so that a preemption does not become an error in the result.
 * READ returns UNKNOWN on failure, and so does this function if every call fails.
 */
uint64_t clock_offset_of(uint64_t (*read)(const void *context), const void *context);

/* Formats a time as in RFC 3339, in UTC, to the millisecond. */
struct figure format_wall_time(uint64_t wall_ns);

/* The time fields of struct perf_event_mmap_page, which perf.data stores as TIME_CONV. */
struct time_conversion {
	uint64_t shift; /* below 64 */
	uint64_t mult;  /* 0 if the kernel gives no conversion */
	uint64_t zero;
	uint64_t cycles;
	uint64_t mask;
	bool has_zero; /* if false, only differences between ticks can be converted */
	bool is_short; /* the counter is narrower than 64 bits: CYCLES and MASK apply */
};

uint64_t ticks_to_ns(const struct time_conversion *conversion, uint64_t ticks);

#endif
