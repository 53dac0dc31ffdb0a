/* The part of a plan that records why threads wait. capture/waits/waits.h opens it. */
#ifndef CAPTURE_PLAN_PLAN_WAITS_H
#define CAPTURE_PLAN_PLAN_WAITS_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/event.h"

enum wait_event {
	WAIT_SWITCHES,     /* sched_switch on every CPU */
	WAIT_WAKINGS,      /* sched_waking on every CPU */
	WAIT_OWN_SWITCHES, /* the target's switch records, where those two are not allowed */
	WAIT_STACKS,       /* the stacks with which the target's threads leave the CPU */
	WAIT_IRQ_WAKINGS,  /* sched_waking again, in interrupts, whose stack shows the device */
	WAIT_KERNEL_CLOCK, /* where the target runs in the kernel, if no other event shows that */
	WAIT_BLOCKED,      /* never enabled: it identifies the samples that are made from /proc */
	WAIT_EVENTS
};

/* Where the fields are in the raw data of the two tracepoints. */
struct sched_fields {
	uint32_t prev_pid, prev_state, next_pid;
	uint32_t woken_pid, waker_pid, flags;
};

/* In common_flags: TRACE_FLAG_HARDIRQ, TRACE_FLAG_SOFTIRQ and TRACE_FLAG_NMI. */
#define FLAGS_IN_INTERRUPT 0x58
#define FILTER_IN_INTERRUPT "common_flags & 0x58"

/* All that is kept in memory is sized in units. */
enum {
	WAIT_STORE_UNITS = 20,  /* the waits that have ended */
	WAIT_OPEN_UNITS = 12,   /* the stacks of those that have not */
	WAIT_THREAD_UNITS = 16, /* the table of threads */
};

struct wait_plan {
	struct event *events; /* WAIT_EVENTS of them, or NULL; an unused one has no name */
	struct sched_fields fields;
	uint64_t cpu_count;
	uint64_t area_size; /* each CPU has two such data areas */
	uint64_t unit;
	char missing[256]; /* what cannot be recorded, and the remedy; or empty */
};

static inline bool wait_plan_has(const struct wait_plan *plan, enum wait_event event)
{
	return plan->events && plan->events[event].name[0];
}

/* Returns the most memory that the waits can need, with their part of two snapshots. */
uint64_t wait_plan_memory(const struct wait_plan *plan);

#endif
