/* The records of the probes that follow system calls and the scheduler. */
#ifndef CAPTURE_TRIGGERS_KERNEL_HITS_H
#define CAPTURE_TRIGGERS_KERNEL_HITS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/record.h"

enum {
	SYSCALL_ARGUMENTS = 6,
	SYSCALLS_PER_COUNT = 512,
};

enum kernel_event {
	KERNEL_SYSCALL_ENTRY, /* raw_syscalls:sys_enter */
	KERNEL_SYSCALL_EXIT,  /* raw_syscalls:sys_exit */
	KERNEL_SYSCALL_COUNT, /* one in SYSCALLS_PER_COUNT of all entries */
	KERNEL_WAKEUP,        /* sched:sched_wakeup or sched_wakeup_new */
	KERNEL_THREAD_ID,     /* any tracepoint, for its common_pid */
	/* One probe, for KERNEL_SWITCH_IN, gives all three. */
	KERNEL_SWITCH_IN,
	KERNEL_PREEMPTED,
	KERNEL_BLOCKED,
};

struct kernel_probe {
	enum kernel_event event;
	uint32_t offset; /* of the tracepoint's field with the call's number or the thread's ID */
};

struct kernel_hit {
	enum kernel_event event;
	int32_t cpu;
	bool compat; /* the call was made by a 32-bit program */
	/* The call's number, or a thread's ID in the initial PID namespace. */
	int64_t number;
	union {
		uint64_t arguments[SYSCALL_ARGUMENTS];
		int64_t result;
	};
};

/* Sets the fields that a record must have. These probes never wake the reader. */
void kernel_hit_set_attributes(struct perf_event_attr *attr);

/* Returns false if RECORD is of another type, or is too short. */
bool kernel_hit_read(const struct record *record, struct kernel_probe probe,
		     struct kernel_hit *hit);

#endif
