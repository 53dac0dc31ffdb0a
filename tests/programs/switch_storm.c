/*
 * switch_storm PAIRS ROUNDS [WAITS]: PAIRS of threads pass a byte back and forth as fast as they
 * can, ROUNDS times or, with 0, until the end. Meanwhile the main thread waits WAITS times for a
 * lock that the thread "holder" keeps for 150 ms, and all threads share one CPU. Without WAITS, it
 * prints the CPU time of a switch.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "blocked.h"

enum {
	MAX_PAIRS = 16
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t asked, taken;
static long rounds;
static volatile int done;
static atomic_bool is_locking;

static void *pass_bytes(void *context)
{
	const int *fds = context;
	char byte = 0;

	for (long i = 0; !rounds || i < rounds; i++)
		if (read(fds[0], &byte, 1) != 1 || write(fds[1], &byte, 1) != 1)
			abort();
	return NULL;
}

static __attribute__((noinline)) void sleep_with_lock(void)
{
	usleep(150000);
	done++;
}

static void *hold_lock(void *unused)
{
	pthread_setname_np(pthread_self(), "holder");
	while (sem_wait(&asked) == 0) {
		pthread_mutex_lock(&lock);
		sem_post(&taken);
		/* However late the main thread gets a CPU, it waits for the whole time. */
		while (!is_locking || !is_blocked(getpid()))
			usleep(1000);
		is_locking = 0;
		sleep_with_lock();
		pthread_mutex_unlock(&lock);
	}
	return unused;
}

static __attribute__((noinline)) void wait_for_lock(void)
{
	is_locking = 1;
	pthread_mutex_lock(&lock);
	pthread_mutex_unlock(&lock);
	done++;
}

static void start_pair(pthread_t *threads, int (*fds)[2])
{
	int there[2], back[2];

	if (pipe(there) || pipe(back) || write(there[1], "", 1) != 1)
		abort();
	fds[0][0] = there[0];
	fds[0][1] = back[1];
	fds[1][0] = back[0];
	fds[1][1] = there[1];
	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, pass_bytes, fds[i]);
}

/* Otherwise the lock's threads could find a CPU that has no storm. */
static void stay_on_this_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
}

int main(int argc, char **argv)
{
	static pthread_t threads[2 * MAX_PAIRS], holder;
	static int fds[2 * MAX_PAIRS][2];
	long pairs = argc > 2 ? strtol(argv[1], NULL, 10) : -1;
	struct timespec used;

	if (pairs < 0 || pairs > MAX_PAIRS)
		return 2;
	rounds = strtol(argv[2], NULL, 10);
	if (pairs && argc > 3)
		stay_on_this_cpu();
	for (long i = 0; i < pairs; i++)
		start_pair(&threads[2 * i], &fds[2 * i]);
	if (argc == 3) {
		for (long i = 0; i < 2 * pairs; i++)
			pthread_join(threads[i], NULL);
		clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
		printf("%.0f\n", (1e9 * used.tv_sec + used.tv_nsec) / (2.0 * pairs * rounds));
		return 0;
	}
	sem_init(&asked, 0, 0);
	sem_init(&taken, 0, 0);
	pthread_create(&holder, NULL, hold_lock, NULL);
	for (long i = strtol(argv[3], NULL, 10); i > 0; i--) {
		usleep(200000);
		sem_post(&asked);
		sem_wait(&taken);
		wait_for_lock();
	}
	/* The switches that follow must not overwrite the last wait. */
	usleep(500000);
	return 0;
}
