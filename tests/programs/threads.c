/*
 * threads BUSY [IDLE]: starts IDLE threads that sleep and BUSY ones, named worker-N, that spin and
 * nap in turn; then prints "ready". Each SIGUSR1 starts one more, named late, in late_work.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static _Thread_local volatile uint64_t sink;

static __attribute__((noinline)) void *early_work(void *name)
{
	pthread_setname_np(pthread_self(), name);
	for (;;) {
		for (uint64_t i = 0; i < 1000000; i++)
			sink += i;
		usleep(500);
	}
	return NULL;
}

static __attribute__((noinline)) void *late_work(void *name)
{
	pthread_setname_np(pthread_self(), name);
	for (;;)
		sink++;
	return NULL;
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return unused;
}

static void start(void *(*run)(void *), void *name)
{
	pthread_attr_t attr;
	pthread_t thread;

	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, (size_t)256 * 1024);
	if (pthread_create(&thread, &attr, run, name) != 0)
		exit(1);
	pthread_attr_destroy(&attr);
}

int main(int argc, char **argv)
{
	static char names[64][24];
	long busy = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	long idle = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	sigset_t wake;
	int signal;

	sigemptyset(&wake);
	sigaddset(&wake, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &wake, NULL);
	while (idle-- > 0)
		start(sleep_for_ever, NULL);
	for (int i = 0; i < busy && i < 64; i++) {
		(void)snprintf(names[i], sizeof(names[i]), "worker-%d", i);
		start(early_work, names[i]);
	}
	puts("ready");
	(void)fflush(stdout);
	while (sigwait(&wake, &signal) == 0)
		start(late_work, "late");
	return 1;
}
