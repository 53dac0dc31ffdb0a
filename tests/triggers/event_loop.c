/*
 * An event loop that reads lines of "COMMAND NUMBER" from its input. It answers each with the
 * nanoseconds that the command took by its own clock.
 */
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../programs/blocked.h"

enum {
	NS_PER_MS = 1000000
};

static volatile sig_atomic_t released;
static jmp_buf escape;
static int epoll_fd;

void serve(long depth, long how);

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

static void wait_for_input(long kind)
{
	struct pollfd input = { .events = POLLIN };
	struct epoll_event event;
	fd_set set = { 0 };

	FD_SET(0, &set);
	if (kind == 0)
		epoll_wait(epoll_fd, &event, 1, -1);
	else if (kind == 1)
		epoll_pwait(epoll_fd, &event, 1, -1, NULL);
	else if (kind == 2)
		poll(&input, 1, -1);
	else if (kind == 3)
		ppoll(&input, 1, NULL, NULL);
	else
		select(1, &set, NULL, NULL, NULL);
}

static void release(int signal)
{
	released = signal;
}

/* Unless HOW is 2, which leaves by longjmp, it blocks (0) or spins (1) until SIGUSR1 has come. */
__attribute__((noinline)) void serve(long depth, long how)
{
	if (depth)
		serve(depth - 1, how);
	else if (how == 2)
		longjmp(escape, 1);
	while (!released)
		if (!how)
			usleep(20000);
}

static void wait_for_lock(long ms)
{
	int held = open(".", O_RDONLY), wanted = open(".", O_RDONLY);

	flock(held, LOCK_EX);
	if (fork() == 0) {
		while (!is_blocked(getppid()))
			usleep(1000);
		usleep((useconds_t)ms * 1000);
		_exit(0);
	}
	close(held);
	flock(wanted, LOCK_EX);
	close(wanted);
	wait(NULL);
}

/* The file stays open, so that a slow recorder still finds out what it is. */
static void read_file(size_t size)
{
	int fd = open("sparse", O_RDWR | O_CREAT, 0600);
	char *bytes = malloc(size);

	if (ftruncate(fd, (off_t)size) != 0 || read(fd, bytes, size) < 0)
		abort();
	free(bytes);
}

static void run(const char *command, long number)
{
	int64_t end_ns = now_ns() + number * NS_PER_MS;

	if (!strcmp(command, "sleep")) {
		usleep((useconds_t)number * 1000);
	} else if (!strcmp(command, "spin")) {
		while (now_ns() < end_ns)
			continue;
	} else if (!strcmp(command, "lock")) {
		wait_for_lock(number);
	} else if (!strcmp(command, "read")) {
		read_file((size_t)number << 20);
	} else if (!strcmp(command, "storm")) {
		while (now_ns() < end_ns)
			ppoll(NULL, 0, &(struct timespec){ 0 }, NULL);
	} else if (!strcmp(command, "calls")) {
		for (long i = 0; i < number; i++)
			getppid();
	} else if (!strcmp(command, "serve") && !setjmp(escape)) {
		serve(2, number);
		released = 0;
	}
}

int main(void)
{
	char line[64];
	long kind = 0;

	signal(SIGUSR1, release);
	epoll_fd = epoll_create1(0);
	epoll_ctl(epoll_fd, EPOLL_CTL_ADD, 0, &(struct epoll_event){ .events = EPOLLIN });
	for (;;) {
		int64_t start_ns;
		char *space;
		long number;

		/* With "use 5", it waits in read. */
		if (kind < 5)
			wait_for_input(kind);
		if (!fgets(line, sizeof(line), stdin) || !(space = strchr(line, ' ')))
			return 0;
		*space = '\0';
		number = strtol(space + 1, NULL, 10);
		kind = strcmp(line, "use") ? kind : number;
		start_ns = now_ns();
		run(line, number);
		printf("%lld\n", (long long)(now_ns() - start_ns));
		fflush(stdout);
	}
}
