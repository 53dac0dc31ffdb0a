// SPDX-License-Identifier: GPL-2.0
/*
 * hold-hooks: leaves a process behind that holds an idle perf event. The kernel patches perf's
 * hooks into the scheduler for the first event, and out after the last; with this one it does so
 * once. It is a page-fault event, since those have a hook of their own, which auxtop uses to time
 * a tracepoint.
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_SW_PAGE_FAULTS,
					.disabled = 1 };
	/* The event is on this process, which ends, so no task is left with a perf context. */
	pid_t holder = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0 ? -1 : fork();

	if (holder < 0)
		perror("hold-hooks");
	if (holder == 0)
		pause();
	return holder < 0;
}
