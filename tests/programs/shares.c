/*
 * shares ROUNDS [SLOW]: spends 70, 20 and 10 percent in three functions, below two callers. SLOW
 * swaps the smallest for a new function, and triples the second.
 */
#include <stdint.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))

static volatile uint64_t sink;

static inline __attribute__((always_inline)) void spin(uint64_t turns)
{
	for (uint64_t i = 0; i < turns * 40000; i++)
		sink += i;
}

static KEEP void seventy(void)
{
	spin(70);
}

static KEEP void twenty(void)
{
	spin(20);
}

static KEEP void ten(void)
{
	spin(10);
}

static KEEP void stall(void)
{
	spin(150);
}

static KEEP void inner(int slow)
{
	for (int i = 0; i <= 2 * slow; i++)
		twenty();
	if (slow)
		stall();
	else
		ten();
	sink++;
}

static KEEP void outer(int slow)
{
	seventy();
	inner(slow);
	sink++;
}

int main(int argc, char **argv)
{
	for (int rounds = atoi(argv[1]); rounds; rounds--)
		outer(argc > 2);
	return 0;
}
