/* Limits the rate of an event that takes stacks, on one CPU. */
#ifndef CAPTURE_WAITS_STACK_BUDGET_H
#define CAPTURE_WAITS_STACK_BUDGET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "capture/plan/plan.h"

/* A CPU takes one stack in this time on average. Each costs its thread a few microseconds. */
#define STACK_INTERVAL_NS NS_PER_MS
/* How far the stacks may get ahead of that rate before they are turned off. */
#define STACK_BURST_NS (500 * NS_PER_MS)

struct stack_budget {
	enum wait_event event;
	bool is_off;
	uint64_t on_ns;           /* when it was last turned back on */
	uint64_t busy_until_ns;   /* when the recent stacks will have been paid for */
	uint64_t paused_until_ns; /* in a storm, it stays off until then, unless the storm ends */
	uint64_t switches, switches_ns; /* while it is off: the last count, and its time */
};

/* Adds COUNT stacks that were taken at TIME_NS, on a machine with CPU_COUNT CPUs. */
void stack_budget_charge(struct stack_budget *budget, uint64_t count, uint64_t time_ns,
			 size_t cpu_count);

/*
 * Returns whether the event must be turned on or off now, which the caller then does. SWITCHES is
 * the number of stacks that it would have taken so far if it had always been on, or UNKNOWN.
 */
bool stack_budget_should_toggle(struct stack_budget *budget, uint64_t switches, uint64_t now_ns);

#endif
