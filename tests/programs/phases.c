/*
 * Runs the steps that its arguments name, in order: "cpu=N" moves to that CPU, "work=MS" computes,
 * "slow=MS" computes within slow_call(), "deep=N" computes N frames deep, "nap=MS" sleeps, and
 * "wait" creates the file "waiting" and blocks until SIGUSR1.
 */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void work(long ms), slow_call(long ms), descend(long depth);

static volatile long sink;

__attribute__((noinline)) void work(long ms)
{
	for (clock_t end = clock() + CLOCKS_PER_SEC / 1000 * ms; clock() < end;)
		for (long i = 0; i < 200000; i++)
			sink += i;
}

__attribute__((noinline)) void slow_call(long ms)
{
	work(ms);
	sink++;
}

__attribute__((noinline)) void descend(long depth)
{
	volatile char frame[64] = { 0 };

	if (depth)
		descend(depth - 1);
	else
		work(50);
	sink += frame[0];
}

int main(int argc, char **argv)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (int i = 1; i < argc; i++) {
		const char *step = argv[i], *equals = strchr(step, '=');
		long number = equals ? strtol(equals + 1, NULL, 10) : 0;
		cpu_set_t cpus;

		CPU_ZERO(&cpus);
		if (strncmp(step, "cpu=", 4) == 0) {
			CPU_SET((size_t)number, &cpus);
			if (sched_setaffinity(0, sizeof(cpus), &cpus) != 0)
				return 1;
		} else if (strncmp(step, "work=", 5) == 0) {
			work(number);
		} else if (strncmp(step, "slow=", 5) == 0) {
			slow_call(number);
		} else if (strncmp(step, "deep=", 5) == 0) {
			descend(number);
		} else if (strncmp(step, "nap=", 4) == 0) {
			usleep((useconds_t)number * 1000);
		} else {
			close(creat("waiting", 0600));
			sigwaitinfo(&signals, NULL);
		}
	}
	return 0;
}
