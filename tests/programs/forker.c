/*
 * forker COUNT [private]: forks COUNT children, one every 2 ms, and prints "ready". On SIGUSR1 each
 * touches new memory and ends; then it prints "all ended". Private children cannot be debugged.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void touch_new_memory(void)
{
	volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page != MAP_FAILED)
		*page = 1;
}

static void say(const char *line)
{
	puts(line);
	(void)fflush(stdout);
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	int line[2], signal;
	sigset_t wake;
	char byte;

	sigemptyset(&wake);
	sigaddset(&wake, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wake, NULL);
	if (pipe(line) != 0)
		return 1;
	prctl(PR_SET_DUMPABLE, argc <= 2);
	for (; count > 0; count--) {
		if (fork() == 0) {
			close(line[1]);
			if (read(line[0], &byte, 1) == 0)
				touch_new_memory();
			_exit(0);
		}
		usleep(2000);
	}
	prctl(PR_SET_DUMPABLE, 1);
	say("ready");
	sigwait(&wake, &signal);
	touch_new_memory();
	close(line[1]);
	while (wait(NULL) > 0)
		continue;
	say("all ended");
	return pause();
}
