/* Recurses through two functions in random order, for ever, so that nearly every stack is new. */
#include <stdint.h>

#define KEEP __attribute__((noinline))

enum {
	DEPTH = 55
};

static volatile uint64_t sink;

static KEEP void descend(unsigned depth, uint64_t turns);

static KEEP void left(unsigned depth, uint64_t turns)
{
	descend(depth, turns);
	sink++;
}

static KEEP void right(unsigned depth, uint64_t turns)
{
	descend(depth, turns);
	sink--;
}

static KEEP void descend(unsigned depth, uint64_t turns)
{
	if (depth)
		(turns >> 63 ? left : right)(depth - 1, turns << 1);
	for (unsigned i = 0; !depth && i < 3000; i++)
		sink += i;
	sink++;
}

int main(void)
{
	for (uint64_t turns = 1;; turns = turns * 6364136223846793005U + 1)
		descend(DEPTH, turns);
}
