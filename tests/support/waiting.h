/* Writes small recordings with scheduler tracepoints, for the tests of explain and for its fuzzer.
 */
#ifndef SUPPORT_WAITING_H
#define SUPPORT_WAITING_H

#include "support/traces.h"

enum {
	STATE_PREEMPTED = 0x100,
	STATE_SLEEPING = 1,
	STATE_DISK_SLEEP = 2,
	IN_THREAD = 0,
	IN_HARDIRQ = 0x08,
	IN_SOFTIRQ = 0x10,
};

/* Initialize with { 0 }. Records must be added in order of time. */
struct script {
	struct bytes records;
	int32_t id_offset; /* what a tracepoint's fields add to a thread's ID, as in a PID namespace
			    */
};

/*
 * A STACK names functions, innermost first, with spaces between them: the kernel's, from the list
 * in waiting.c, and then "a" to "f". All threads are in process TRACED_PID. Times are in ms.
 */
void script_switch(struct script *script, uint64_t ms, int32_t cpu, int32_t from, uint64_t state,
		   int32_t to, const char *stack);
void script_waking(struct script *script, uint64_t ms, int32_t cpu, int32_t running, uint8_t flags,
		   int32_t woken, const char *stack);

/* Adds a sample of cpu-clock for each millisecond after FROM_MS, up to and including TO_MS. */
void script_run(struct script *script, uint64_t from_ms, uint64_t to_ms, int32_t cpu, int32_t tid,
		const char *stack);

/* Frees the script's records. */
struct snapshot *script_snapshot(struct script *script);

#endif
