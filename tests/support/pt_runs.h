/* Random x86 programs, and the Intel PT of a random run through each. */
#ifndef SUPPORT_PT_RUNS_H
#define SUPPORT_PT_RUNS_H

#include "base/bytes.h"
#include "base/snapshot.h"

struct pt_run {
	struct bytes code, trace; /* either may be damaged before pt_run_snapshot() */
	uint64_t instructions;
};

/* The run has interrupts, system calls, long TNTs, deferred TIPs and very deep calls. */
struct pt_run pt_run_new(uint64_t seed, size_t length);

/* Returns a recording of the run, and frees RUN. */
struct snapshot *pt_run_snapshot(struct pt_run *run);

#endif
