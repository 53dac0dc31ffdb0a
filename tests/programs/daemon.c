/*
 * Becomes a daemon by forking twice, and is slow to start its session. The daemon then calls
 * serve() in a loop. SIGTERM makes it exit with status 7.
 */
#include <signal.h>
#include <unistd.h>

void serve(void);

__attribute__((noinline)) void serve(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

static void quit(int number)
{
	(void)number;
	_exit(7);
}

int main(void)
{
	if (signal(SIGTERM, quit) == SIG_ERR || fork())
		return 0;
	usleep(20000);
	if (setsid() < 0 || fork())
		return 0;
	for (;;) {
		serve();
		usleep(10000);
	}
}
