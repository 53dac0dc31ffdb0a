/* Makes a sample of a thread that is off the CPU, from /proc. That costs the thread nothing. */
#ifndef CAPTURE_WAITS_BLOCKED_SAMPLE_H
#define CAPTURE_WAITS_BLOCKED_SAMPLE_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/cpu.h"
#include "base/record.h"
#include "capture/system/perf_clock.h"

struct blocked_thread {
	int32_t pid, tid, cpu;
	uint32_t thread;  /* as in struct wait_facts */
	uint64_t from_ns; /* the start of the wait */
	/* Those of cpu_frame_registers() when it left the CPU, or zeros. */
	uint64_t registers[MAX_FRAME_REGISTERS];
};

/*
 * Appends a sample of the event with ATTR and ID to OUT. Its time is after the last read, so it is
 * valid if the thread had not run again by then. Returns false if the thread is running or gone, or
 * if this user may not inspect it. It can block for as long as the target holds its mmap_lock.
 */
bool blocked_sample_make(const struct blocked_thread *thread, const struct perf_event_attr *attr,
			 uint64_t id, const struct perf_clock *clock, struct bytes *out);

#endif
