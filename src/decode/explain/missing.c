/* What is missing, in words, and what to do about it. */
#include "decode/explain/missing.h"

static const struct {
	const char *reason, *remedy;
} texts[MISSING_REASONS] = {
	[MISSING_OVERWRITTEN] = { "the data was overwritten",
				  "A larger --buffer reaches further back." },
	[MISSING_CUT] = { "the data was cut off by -S", "A larger -S reaches further back." },
	[MISSING_NOT_SAVED] = { "it lies between two snapshots", NULL },
	[MISSING_PAUSED] = { "tracing was off", NULL },
	[MISSING_OUTSIDE] = { "the snapshot has no record of the thread at that time", NULL },
	[MISSING_SWITCH] = { "a context switch is not in the snapshot",
			     "Record every CPU, with a larger --buffer; with perf, use -a or add "
			     "--switch-events." },
	[MISSING_SWITCHES] = { "there are no samples, and context switches were not recorded",
			       "Record with auxtop, or add -a -e sched:sched_switch -e "
			       "sched:sched_waking to perf record." },
	[MISSING_TRACE] = { "the trace has a gap", "'auxtop report' says why." },
	[MISSING_SAMPLES] = { "on a CPU, but not sampled: the hypervisor may have had the CPU, or "
			      "interrupts were off",
			      NULL },
	[MISSING_KERNEL] = { "not sampled, and so probably in the kernel",
			     "Record as root, without the :u modifier." },
	[MISSING_USER_STACK] = { "in the kernel, whose samples have no user stack", NULL },
	[MISSING_FEW_SAMPLES] = { "too few samples to say where", "A higher -F takes more." },
	[MISSING_PROFILE] = { "no sample or trace with a time says where",
			      "Record with cpu-clock, or with timestamps in the trace." },
	[MISSING_SITE] = { "the stack at the start of the wait is not in the snapshot", NULL },
	[MISSING_SITES] = { "the reason was not recorded",
			    "Record as root, without --no-waits; with perf, add -g -e "
			    "sched:sched_switch." },
	[MISSING_UNTRACED] = { "the thread is not traced",
			       "Trace its process with -p, or all processes with -a." },
	[MISSING_GOROUTINE] = { "the goroutine was parked, or was not seen on a thread",
				"The kernel does not see why a goroutine waits; Go's runtime/trace "
				"does." },
};

const char *missing_reason(enum missing_data missing)
{
	return texts[missing].reason;
}

const char *missing_remedy(enum missing_data missing)
{
	return texts[missing].remedy;
}
