/*
 * Spins below the kinds of frame that an unwinder must cross: "mixed jit", "mixed python",
 * "mixed signal" or "mixed vdso". Built without frame pointers, only its generated code has them.
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noinline)) static void

typedef void (*generated)(void (*)(void));

/* Sets up a frame pointer, and calls its argument. */
#ifdef __aarch64__
static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#endif

static volatile uint64_t sink;

FUNCTION spin(void)
{
	for (int i = 0; i < 100000000; i++)
		sink++;
}

FUNCTION read_clock(void)
{
	struct timespec now;

	for (int i = 0; i < 4000000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

FUNCTION handle(int number)
{
	spin();
	sink += number;
}

/* Writes x86 code like a trampoline of CPython 3.12, and a map, whose path it prints. */
static generated make_trampoline(char *at)
{
	static const uint8_t trampoline[] = { 0x48, 0x83, 0xec, 0x08, 0xff, 0xd7,
					      0x48, 0x83, 0xc4, 0x08, 0xc3 };
	char path[32];
	FILE *map;

	memcpy(at, trampoline, sizeof(trampoline));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	puts(path);
	map = fopen(path, "w");
	if (map) {
		fprintf(map, "%p %zx py::f:a.py\n", (void *)at, sizeof(trampoline));
		fclose(map);
	}
	return (generated)at;
}

FUNCTION run(const char *kind)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	signal(SIGUSR1, handle);
	if (strcmp(kind, "jit") == 0)
		((generated)page)(spin);
	else if (strcmp(kind, "python") == 0)
		make_trampoline(page)(spin);
	else if (strcmp(kind, "signal") == 0)
		raise(SIGUSR1);
	else
		read_clock();
	sink++;
}

int main(int argc, char **argv)
{
	run(argv[argc - 1]);
	return 0;
}
