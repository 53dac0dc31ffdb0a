/* Spins in code that it has just written, names it in a map as JITs do, and prints the map's path.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "countdown.h"

int main(int argc, char **argv)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (page == MAP_FAILED || !map)
		return 1;
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	fprintf(map, "%lx 40 replaced\n", (uintptr_t)page);
	fprintf(map, "%lx %zx LazyCompile:*spin app.js:1\n", (uintptr_t)page, sizeof(code));
	fclose(map);
	puts(path);
	fflush(stdout);
	((void (*)(uint64_t))page)(300000000);
	/* With an argument, stay long enough for a recorder to find the process in /proc. */
	sleep(argc > 1 && argv[1] ? 2 : 0);
	return 0;
}
