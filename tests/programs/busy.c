/* busy [SECONDS [STATUS]]: spins in busy_loop, for ever by default, and then exits with STATUS. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static volatile uint64_t sink;

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) void busy_loop(void);

void busy_loop(void)
{
	for (uint64_t i = 0; i < 200000; i++)
		sink += i;
}

int main(int argc, char **argv)
{
	double end = now() + (argc > 1 ? strtod(argv[1], NULL) : 1e9);

	while (now() < end)
		busy_loop();
	return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
