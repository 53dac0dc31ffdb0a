// SPDX-License-Identifier: GPL-2.0
/*
 * Handles 40 orders. The 30th is slow: it sleeps in wait_for_feed, then computes in rebuild_index.
 * Prints how many nanoseconds that call of on_order took, and the two callees within it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noinline))

static int prices[256];
static long long waited_ns, rebuilt_ns;

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

KEEP int compare_prices(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

KEEP void rebuild_index(void)
{
	long long start = now_ns();

	for (int round = 0; round < 50; round++) {
		for (int i = 0; i < 256; i++)
			prices[i] = rand() % 1000;
		qsort(prices, 256, sizeof(prices[0]), compare_prices);
	}
	rebuilt_ns = now_ns() - start;
}

KEEP void wait_for_feed(void)
{
	long long start = now_ns();

	nanosleep(&(struct timespec){ 0, 400000000 }, NULL);
	waited_ns = now_ns() - start;
}

KEEP int parse_order(int order)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", order * 7);
	return atoi(text);
}

KEEP int on_order(int order)
{
	int item = parse_order(order);

	if (order == 30) {
		wait_for_feed();
		rebuild_index();
	}
	return prices[item % 256] + 1;
}

int main(void)
{
	for (int order = 1; order <= 40; order++) {
		long long start = now_ns();

		on_order(order);
		if (order == 30)
			printf("[%lld,%lld,%lld]\n", now_ns() - start, waited_ns, rebuilt_ns);
	}
	/* The snapshot is taken while the program still runs. */
	nanosleep(&(struct timespec){ 0, 300000000 }, NULL);
	return 0;
}
