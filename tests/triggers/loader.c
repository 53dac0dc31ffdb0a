/*
 * loader LIBRARY: obeys the lines of its input, and answers each with "done". "load" loads the
 * library, "order" calls its on_order, "mark" calls an empty function, and "storm" does so
 * 100,000 times.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "orders.h"

void snapshot_here(void);

__attribute__((noinline)) void snapshot_here(void)
{
	__asm__ volatile("");
}

int main(int argc, char **argv)
{
	__typeof__(on_order) *order = NULL;
	char line[32];

	while (argc > 1 && fgets(line, sizeof(line), stdin)) {
		if (strcmp(line, "load\n") == 0)
			*(void **)&order = dlsym(dlopen(argv[1], RTLD_NOW), "on_order");
		if (strcmp(line, "order\n") == 0 && order)
			order(0);
		for (int i = !strcmp(line, "storm\n") ? 100000 : !strcmp(line, "mark\n"); i; i--)
			snapshot_here();
		puts("done");
		(void)fflush(stdout);
	}
	return 0;
}
