/* Thread creation, thread priority and wakeup fds. */
#include "base/thread.h"

#include <sched.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "base/cpus.h"
#include "base/numbers.h"
#include "base/text.h"

/* At this nice value, a thread that competes with a busy program still gets a tenth of a core. */
enum {
	NICENESS = 10
};

bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context,
		  struct error *err)
{
	/* A blocked fault signal kills the process before a handler can restore the terminal. */
	static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS };
	sigset_t all, before;
	char title[16];
	int errnum;

	sigfillset(&all);
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		sigdelset(&all, faults[i]);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errnum = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (errnum) {
		error_set_errno(err, errnum, "cannot start a thread");
		return fail_remedy(err, "raise the limit on processes (ulimit -u)");
	}
	text_format(title, sizeof(title), "auxtop-%s", name);
	pthread_setname_np(*thread, title);
	return true;
}

size_t thread_cores(void)
{
	cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE];

	if (sched_getaffinity(0, sizeof(allowed), allowed) != 0)
		return 1;
	return (size_t)CPU_COUNT_S(sizeof(allowed), allowed);
}

/* On Linux, each thread has its own nice value. See BUGS in setpriority(2). */
void thread_lower_priority(void)
{
	(void)setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + NICENESS);
}

int wakeup_fd_new(void)
{
	return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void wakeup_fd_signal(int wakeup_fd)
{
	eventfd_write(wakeup_fd, 1);
}

void wakeup_fd_clear(int wakeup_fd)
{
	eventfd_read(wakeup_fd, &(eventfd_t){ 0 });
}
