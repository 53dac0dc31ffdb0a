// SPDX-License-Identifier: GPL-2.0
/*
 * hold-hooks: leaves a process behind that holds idle perf events. The kernel patches perf's hooks
 * into the scheduler for the first event, and out after the last; with these it does so once. Each
 * kind of software event has a hook of its own as well, and so has each tracepoint that a recording
 * opens by default. The arguments name further tracepoints, as GROUP/NAME.
 */
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The event is on this process, which ends, so no task is left with a perf context. */
static bool hold(uint32_t type, uint64_t config)
{
	struct perf_event_attr attr = {
		.type = type, .size = sizeof(attr), .config = config, .disabled = 1
	};

	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0;
}

static bool hold_tracepoint(const char *name)
{
	char path[128], id[32] = "";
	FILE *file;

	(void)snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/id", name);
	file = fopen(path, "re");
	if (file) {
		(void)!fgets(id, sizeof(id), file);
		(void)fclose(file);
	}
	return id[0] && hold(PERF_TYPE_TRACEPOINT, strtoull(id, NULL, 10));
}

int main(int argc, char **argv)
{
	bool held = hold_tracepoint("sched/sched_switch") && hold_tracepoint("sched/sched_waking");
	pid_t holder;

	for (int i = 1; held && i < argc; i++)
		held = hold_tracepoint(argv[i]);
	for (uint64_t config = 0; held && config <= PERF_COUNT_SW_DUMMY; config++)
		held = hold(PERF_TYPE_SOFTWARE, config);
	holder = held ? fork() : -1;
	if (holder < 0)
		perror("hold-hooks");
	if (holder == 0)
		pause();
	return holder < 0;
}
