/*
 * hitter COUNT PAUSE_US [poll|switch]: calls hit, which makes one system call, and prints the ns of
 * CPU time that each took. With poll, it polls after each call; with switch, it waits for a child's
 * echo.
 */
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static volatile int sink;

void hit(void);

__attribute__((noinline)) void hit(void)
{
	STAP_PROBE1(hitter, start, "text");
	sink = getppid();
	STAP_PROBE(hitter, done);
}

/* Returns a socket that gives back each byte, or -1. */
static int start_echo(void)
{
	int ends[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		return -1;
	if (fork())
		return ends[0];
	close(ends[0]);
	while (read(ends[1], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1)
		continue;
	_exit(0);
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	unsigned pause_us = argc > 2 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;
	bool polls = argc > 3 && !strcmp(argv[3], "poll");
	int echo = argc > 3 && !polls ? start_echo() : -1;
	struct timespec start, end;
	char byte = 0;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	for (long i = 0; i < count; i++) {
		if (pause_us)
			usleep(pause_us);
		hit();
		if (polls)
			poll(NULL, 0, 0);
		if (echo >= 0 && (write(echo, &byte, 1) != 1 || read(echo, &byte, 1) != 1))
			return 1;
	}
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	printf("%.0f\n",
	       ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
		       (double)count);
	return 0;
}
