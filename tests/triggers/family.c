/*
 * family: obeys the lines of its input, and answers each with "done". Each command but "hold" ends
 * in one call of marked(): "call" makes it at once, "thread" and "fork" in a new task, "remap" from
 * an anonymous copy of the code, and "exec" shortly after running this program again. "hold" takes
 * every free hardware breakpoint, as a debugger may.
 */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void *marked(void *argument);

static volatile int sink;

__attribute__((noinline)) void *marked(void *argument)
{
	sink++;
	return argument;
}

static void remap(void)
{
	size_t size = (size_t)getpagesize();
	char *page = (char *)((uintptr_t)marked & ~(size - 1));
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, page, size);
	mprotect(copy, size, PROT_READ | PROT_EXEC);
	mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, page);
}

static void hold_breakpoints(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_BREAKPOINT,
					.size = sizeof(attr),
					.bp_type = HW_BREAKPOINT_X,
					.bp_addr = (uintptr_t)hold_breakpoints,
					.bp_len = sizeof(long),
					.exclude_kernel = 1 };

	while (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0)
		continue;
}

static void obey(const char *line, char *program)
{
	pthread_t thread;

	if (strcmp(line, "thread\n") == 0) {
		pthread_create(&thread, NULL, marked, NULL);
		pthread_join(thread, NULL);
	} else if (strcmp(line, "fork\n") == 0) {
		if (fork() == 0) {
			marked(NULL);
			/* auxtop learns whose child this is only while it lives. */
			usleep(100000);
			_exit(0);
		}
		wait(NULL);
	} else if (strcmp(line, "exec\n") == 0) {
		execl(program, program, "again", NULL);
	} else if (strcmp(line, "hold\n") == 0) {
		hold_breakpoints();
	} else if (strcmp(line, "remap\n") == 0) {
		remap();
		marked(NULL);
	} else if (strcmp(line, "call\n") == 0) {
		marked(NULL);
	}
	puts("done");
	(void)fflush(stdout);
}

int main(int argc, char **argv)
{
	char line[32];

	if (argc > 1) {
		usleep(800000);
		obey("call\n", argv[0]);
	}
	while (fgets(line, sizeof(line), stdin))
		obey(line, argv[0]);
	return 0;
}
