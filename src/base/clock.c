/* Reads the clocks, and converts hardware timestamps to perf's time. */
#include "base/clock.h"

#include <time.h>

#include "base/numbers.h"
#include "base/text.h"

enum {
	OFFSET_READINGS = 4
};

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

uint64_t clock_monotonic_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t clock_wall_ns(void)
{
	return read_clock(CLOCK_REALTIME);
}

uint64_t clock_cpu_ns(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t clock_ticks(void)
{
	uint64_t ticks = 0;

#if defined(__x86_64__)
	ticks = __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#endif
	return ticks;
}

uint64_t clock_offset_of(uint64_t (*read)(const void *context), const void *context)
{
	uint64_t offset_ns = UNKNOWN, shortest_ns = UNKNOWN;

	for (int i = 0; i < OFFSET_READINGS; i++) {
		uint64_t before_ns = clock_monotonic_ns(), other_ns = read(context);
		uint64_t took_ns = clock_monotonic_ns() - before_ns;

		if (other_ns != UNKNOWN && took_ns < shortest_ns) {
			shortest_ns = took_ns;
			offset_ns = other_ns - (before_ns + took_ns / 2);
		}
	}
	return offset_ns;
}

struct figure format_wall_time(uint64_t wall_ns)
{
	time_t seconds = (time_t)(wall_ns / NS_PER_S);
	struct figure figure = { "" };
	struct tm parts;

	if (gmtime_r(&seconds, &parts) &&
	    strftime(figure.text, sizeof(figure.text), "%Y-%m-%dT%H:%M:%S", &parts))
		text_append(figure.text, sizeof(figure.text), ".%03uZ",
			    (unsigned)(wall_ns % NS_PER_S / NS_PER_MS));
	return figure;
}

uint64_t ticks_to_ns(const struct time_conversion *conversion, uint64_t ticks)
{
	if (conversion->is_short)
		ticks = conversion->cycles + ((ticks - conversion->cycles) & conversion->mask);
	return conversion->zero +
	       scale(ticks, conversion->mult, UINT64_C(1) << (conversion->shift & 63));
}
