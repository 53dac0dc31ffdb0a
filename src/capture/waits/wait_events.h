/*
 * The open events that record waits. Each CPU has two data areas: one for the schedule, and one for
 * stacks, so that a burst of large samples cannot make the kernel drop a switch.
 */
#ifndef CAPTURE_WAITS_WAIT_EVENTS_H
#define CAPTURE_WAITS_WAIT_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "capture/plan/plan.h"
#include "capture/system/event_pages.h"
#include "capture/waits/stack_budget.h"

struct wait_fd {
	int fd; /* -1 once its CPU has gone offline */
	enum wait_event event;
	struct event_id id;
};

struct wait_area {
	int fd; /* of a dummy event, which stays open when the target's threads end */
	struct event_pages pages;
	uint64_t tail, head; /* the part that is being read */
	uint64_t next_ns;    /* the time of the record at TAIL */
	uint64_t last_ns;    /* and of the one before it */
	bool was_full;       /* so records may have been lost after LAST_NS */
};

struct wait_cpu {
	int32_t cpu;
	uint64_t online_id;
	struct wait_area schedule, stacks;
	struct stack_budget of_target, of_interrupts;
};

/* Start with { .plan = ... }. */
struct wait_events {
	const struct plan *plan;
	struct wait_cpu *cpus;
	size_t cpu_count;
	struct wait_fd *fds;
	size_t fd_count;
	struct map events; /* an enum wait_event plus 1, by ID */
	uint64_t blocked_id;
	uint64_t lost_stacks_ns; /* when an area of stacks was last full */
	bool lacks_descriptors;  /* so some threads have no events of their own */
};

/*
 * Opens the events, still off, on whole CPUs and on the threads TIDS. With ON_EXEC, the latter turn
 * on when the thread calls exec. Returns false, with errno set, if the schedule cannot be recorded.
 * Call wait_events_close in either case.
 */
bool wait_events_open(struct wait_events *events, const struct ids *tids, bool on_exec);
void wait_events_close(struct wait_events *events);

/* Turns all events on or off. With ONLY_CPUS, it leaves those of threads alone. */
void wait_events_enable(struct wait_events *events, bool on, bool only_cpus);

/* Turns the event of BUDGET on or off on one CPU. */
void wait_events_enable_stacks(struct wait_events *events, int32_t cpu, struct stack_budget *budget,
			       bool on);

/* Reopens and turns on the events of each CPU that is back online. Returns whether one is. */
bool wait_events_check_cpus(struct wait_events *events);

uint64_t wait_events_locked(const struct wait_events *events);

/* Appends the events to SNAPSHOT's. */
void wait_events_describe(const struct wait_events *events, struct snapshot *snapshot);

/* Idle events that keep the kernel's hooks in place. */
struct wait_hooks {
	int fds[WAIT_EVENTS];
};

/*
 * Closing the last event of a tracepoint waits for an RCU grace period or two
 * (perf_trace_event_unreg()). Hold the hooks while events are reopened, so that the trace is not
 * off for that long.
 */
struct wait_hooks wait_hooks_hold(const struct wait_plan *plan);
void wait_hooks_release(struct wait_hooks *hooks);

#endif
