#include <time.h>

#include "orders.h"

static uint64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static __attribute__((noinline)) void stall_on_order(uint64_t until_ns)
{
	while (now_ns() < until_ns)
		for (volatile int i = 0; i < 10000; i++)
			continue;
}

uint64_t on_order(uint64_t ns)
{
	uint64_t start_ns = now_ns();

	if (ns)
		stall_on_order(start_ns + ns);
	return now_ns() - start_ns;
}
