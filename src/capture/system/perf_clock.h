/* Reads the clock that the kernel uses for the timestamps of perf records. */
#ifndef CAPTURE_SYSTEM_PERF_CLOCK_H
#define CAPTURE_SYSTEM_PERF_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

struct perf_clock {
	bool monotonic;     /* the events use CLOCK_MONOTONIC */
	uint64_t offset_ns; /* perf's clock minus CLOCK_MONOTONIC, modulo 2^64 */
	struct time_conversion conversion;
	uint64_t first_ticks;
	uint64_t first_ns;
};

void perf_clock_start(struct perf_clock *clock, bool monotonic);

/*
 * Measures the offset again. Call it every few seconds, because the two clocks drift apart. On
 * failure, the previous offset is kept.
 */
void perf_clock_adjust(struct perf_clock *clock);

uint64_t perf_clock_now(const struct perf_clock *clock);

/* Returns perf's clock minus CLOCK_MONOTONIC, modulo 2^64. */
uint64_t perf_clock_offset(const struct perf_clock *clock);

/* Converts a difference of hardware timestamps to nanoseconds. */
uint64_t perf_clock_span(const struct perf_clock *clock, uint64_t ticks);

#endif
