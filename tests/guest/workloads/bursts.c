// SPDX-License-Identifier: GPL-2.0
/*
 * bursts FIFO: for each number that it reads from FIFO, it sorts so many tables in sort_table, and
 * then prints the number. Between them it is idle. It ends on 0.
 */
#include <stdio.h>
#include <stdlib.h>

static int table[64];

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

__attribute__((noinline)) void sort_table(void)
{
	for (int i = 0; i < 64; i++)
		table[i] = rand();
	qsort(table, 64, sizeof(table[0]), compare);
	table[0]++;
}

int main(int argc, char **argv)
{
	FILE *orders = argc == 2 ? fopen(argv[1], "r+") : NULL;

	if (!orders)
		return 2;
	for (int count; fscanf(orders, "%d", &count) == 1 && count;) {
		for (int i = 0; i < count; i++)
			sort_table();
		printf("%d\n", count);
		fflush(stdout);
	}
	return 0;
}
