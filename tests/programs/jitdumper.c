/*
 * A JIT that logs to jit-PID.dump in the current folder. It runs "first" in two tiers, then
 * "second" in the memory of the first tier, and then "second" again after moving it.
 * With the argument "large", it first pads the dump to 5 MiB, and in the end runs for ever.
 * With "brief", it calls each copy only once.
 */
#include <stdbool.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "../support/jitdump_writer.h"
#include "countdown.h"

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Keeps a brief call apart from the times in the dump, whose clock drifts against the trace's. */
#define MARGIN_US 5000

static bool brief;

/* Runs for 100 ms of CPU time, unless BRIEF is set. */
static void run(char *at)
{
	uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 100000000;

	memcpy(at, code, sizeof(code));
	__builtin___clear_cache(at, at + sizeof(code));
	if (brief)
		usleep(MARGIN_US);
	do
		((void (*)(uint64_t))at)(brief ? 1000 : 1000000);
	while (!brief && now(CLOCK_THREAD_CPUTIME_ID) < end);
	if (brief)
		usleep(MARGIN_US);
}

static struct dumped_code compile(FILE *dump, char *at, const char *name, uint32_t line)
{
	struct dumped_code made = { now(CLOCK_MONOTONIC), (uintptr_t)at, line, name, code,
				    sizeof(code) };

	dump_line(dump, made.address, made.address, "app.js", line);
	dump_load(dump, made);
	run(at);
	return made;
}

int main(int argc, char **argv)
{
	char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bool large = argc > 1 && strcmp(argv[1], "large") == 0;
	struct dumped_code second;
	char path[32];
	FILE *dump;

	brief = argc > 1 && strcmp(argv[1], "brief") == 0;
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = fopen(path, "w+");
	if (page == MAP_FAILED || !dump ||
	    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		return 1;
	dump_header(dump, (uint32_t)getpid(), 0, 0);
	if (large) {
		DUMP_PUT(dump, uint32_t, 99, 5 << 20); /* a record of an unknown type */
		for (uint64_t i = 1; i < (5 << 20) / 8; i++)
			DUMP_PUT(dump, uint64_t, i);
	}
	compile(dump, page + 64, "JS:^first", 1);
	compile(dump, page, "JS:*first", 2);
	second = compile(dump, page + 64, "second", 3);
	second.time = now(CLOCK_MONOTONIC);
	dump_move(dump, second, (uintptr_t)page);
	do
		run(page);
	while (fflush(dump) == 0 && large);
	/* With an argument, stay long enough for a recorder to find the process in /proc. */
	sleep(argc > 1 && !brief ? 2 : 0);
	return fclose(dump) != 0;
}
