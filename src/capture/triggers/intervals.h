/*
 * Follows each thread through the kernel's records, to find the intervals that one trigger times:
 * the turns of an event loop, system calls, or waits for a CPU.
 */
#ifndef CAPTURE_TRIGGERS_INTERVALS_H
#define CAPTURE_TRIGGERS_INTERVALS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "capture/triggers/probes.h"
#include "capture/triggers/syscall_set.h"

enum interval_state {
	INTERVAL_CLOSED,
	INTERVAL_OPEN,
	INTERVAL_INTERRUPTED, /* a signal has interrupted the call, and the kernel may restart it */
	INTERVAL_RESTARTED,   /* the thread is in restart_syscall */
};

/* A thread's latest interval. */
struct interval {
	int32_t tid;
	int32_t kernel_tid; /* in the initial PID namespace, if that is not auxtop's; or 0 */
	bool in_target;     /* false if only its wakeups were seen, which all threads report */
	bool on_any_file;   /* the call is SYSCALL_ON_FILES, and its file has not been looked at */
	enum interval_state state;
	uint64_t from_ns;
	uint64_t interrupted_ns;
	struct kernel_hit call; /* the entry of the system call */
	struct loop_history {
		bool uses_epoll;
		bool is_examined; /* IS_GO has been set */
		bool is_go;
		uint64_t entered_ns; /* when it last entered a poll, or 0 */
		uint64_t polled_ns;  /* the same for the poll that began this turn */
		uint64_t looping_ns; /* time in polls and normal turns, less slow turns */
	} loop;
};

/* Set the first four fields, and leave the others 0. */
struct intervals {
	enum trigger_kind kind;
	uint64_t threshold_ns;
	const struct syscall_set *syscalls; /* NULL for runqueue: */
	bool in_namespace;                  /* wakeups name their threads by KERNEL_TID */
	struct map threads;
	struct map by_kernel_tid;
	uint64_t lost_until_ns;
};

/*
 * Pass the trigger's hits and each ROLE_LOST, in time order. Returns the interval that HIT ends, or
 * NULL. It is valid until the next call.
 */
struct interval *intervals_process_hit(struct intervals *intervals, const struct hit *hit);

/*
 * Call it once for each TURN that HIT has ended. Returns whether the turn is slow and probably the
 * time between two jobs of a thread pool. The records since ARMED_NS must have been passed.
 */
bool intervals_is_between_jobs(const struct intervals *intervals, struct interval *turn,
			       const struct hit *hit, uint64_t armed_ns);

/* Forgets the threads for which KEEP returns false. */
void intervals_prune(struct intervals *intervals,
		     bool (*keep)(void *context, const struct interval *interval), void *context);

/* Forgets all threads. INTERVALS can be used again. */
void intervals_clear(struct intervals *intervals);

#endif
