/*
 * spans COUNT MS: serves COUNT quick orders between USDT probes, and then a slow one while another
 * thread serves COUNT more. It prints the slow order's thread and nanoseconds.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <time.h>
#include <unistd.h>

static long count;

static long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* The probe's arguments are a register, a pointer, a constant, a stack slot and a global. */
__attribute__((noinline)) long serve(long id, const char *text, long ms);
long serve(long id, const char *text, long ms)
{
	volatile short on_stack = -300;
	long start_ns, ns;

	STAP_PROBE5(shop, order__start, id, text, -7, on_stack, *(volatile long *)&count);
	start_ns = now_ns();
	if (ms)
		usleep(ms * 1000);
	ns = now_ns() - start_ns;
	STAP_PROBE(shop, order__done);
	return ns;
}

static void *serve_quickly(void *unused)
{
	for (long id = 0; id < count; id++) {
		serve(id, "quick", 0);
		usleep(100);
	}
	return unused;
}

int main(int argc, char **argv)
{
	char text[] = "SELECT \033[2J slow";
	pthread_t other;

	if (argc != 3)
		return 2;
	count = strtol(argv[1], NULL, 10);
	serve_quickly(NULL);
	pthread_create(&other, NULL, serve_quickly, NULL);
	printf("%d %ld\n", gettid(), serve(4242, text, strtol(argv[2], NULL, 10)));
	explicit_bzero(text, sizeof(text));
	pthread_join(other, NULL);
	return 0;
}
