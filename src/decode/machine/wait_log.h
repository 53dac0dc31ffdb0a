/*
 * Every wait of every thread in a snapshot, and the threads that each CPU ran. It joins what switch
 * records, samples at switches and wake-ups say about the same wait, in whichever buffer they are.
 * Stacks stay in their records until they are needed.
 */
#ifndef DECODE_MACHINE_WAIT_LOG_H
#define DECODE_MACHINE_WAIT_LOG_H

#include "base/wait_records.h"
#include "decode/machine/machine_state.h"

/* The tracepoint, the sample and the record of one switch are this close together. */
#define SAME_SWITCH_NS (100 * NS_PER_US)

/* Where a record is in the snapshot. SIZE is 0 if there is no record. */
struct record_place {
	uint64_t offset;
	uint32_t chunk;
	uint16_t size;
};

/* How a thread left the CPU. Later values say more. */
enum leaving {
	LEFT_UNKNOWN,
	LEFT_BLOCKED,
	LEFT_UNINTERRUPTIBLE,
	LEFT_PREEMPTED,
	LEFT_STOPPED,
	LEFT_EXITED,
};

enum wake_context {
	WAKE_IN_THREAD,
	WAKE_IN_SOFTIRQ,
	WAKE_IN_HARDIRQ,
	WAKE_UNATTRIBUTED,
};

struct logged_wait {
	uint64_t out_ns, woken_ns, in_ns; /* each is UNKNOWN if it was not recorded */
	uint64_t first_ns;                /* the time of its earliest record */
	uint64_t throttled_ns; /* how long its cgroup is known to have been throttled meanwhile */
	struct record_place site, waking; /* the samples at the switch out and at the wake-up */
	int32_t out_cpu, in_cpu;
	int32_t waker_tid; /* the thread that was running at the wake-up */
	enum leaving leaving;
	enum wake_context wake_context;
	bool maybe_throttled; /* its cgroup was throttled at some time before it was first read */
	bool whole; /* its records are not lost with the samples or the trace around them */
};

/* A sample of the kernel's stack, where the source itself takes none. */
struct kernel_sample {
	uint64_t time_ns;
	struct record_place place;
	uint64_t period_ns;
};

struct logged_thread {
	int32_t pid, tid; /* PID may be -1 */
	char *name;       /* from a tracepoint, or NULL; untrusted */
	struct logged_wait *waits;
	size_t wait_count;
	struct kernel_sample *kernel_samples; /* in order */
	size_t kernel_sample_count;
	struct kernel_sample stuck_sample; /* the newest of RUNNING_THREAD_EVENT, or zeros */
	struct period
		sampled; /* from its first to its last sample on the CPU; zeros if it has none */
	bool has_user_stacks;
	bool has_both_switches; /* its own switches, in and out, were recorded */
};

struct cpu_run {
	struct period period; /* it ends at UNKNOWN if the thread's switch out was not recorded */
	int32_t tid;          /* 0 if the CPU was idle */
};

struct logged_cpu {
	struct cpu_run *runs;
	size_t run_count;
	struct period *interrupts; /* in order, from the irq tracepoints */
	size_t interrupt_count;
};

struct wait_log {
	struct map threads;    /* struct logged_thread, by ID */
	struct map cpus;       /* struct logged_cpu, by number */
	struct period period;  /* from the first record to the last */
	struct period *losses; /* in which the stream of waits may lack any record */
	size_t loss_count;
	uint64_t stream_from_ns; /* where that stream begins, or UNKNOWN if there is none */
	bool has_switches, has_sites, has_wakings;
	bool has_all_switches; /* those of every thread, traced or not */
};

/* Returns whether it is blocked-threads, whose raw data auxtop-snapshot(5) describes. */
static inline bool event_reads_proc(const struct perf_event_attr *attr)
{
	return event_is_for_waits(attr) && attr->type == PERF_TYPE_SOFTWARE &&
	       !event_is_clock(attr) && (attr->sample_type & PERF_SAMPLE_RAW);
}

/* Returns NULL if the snapshot's records cannot be read. */
struct wait_log *wait_log_read(const struct snapshot *snapshot, const struct machine_state *machine,
			       struct error *err);

/* Accepts NULL. */
void wait_log_free(struct wait_log *log);

/* Each returns NULL if no record names it. */
const struct logged_thread *wait_log_thread(const struct wait_log *log, int32_t tid);
const struct logged_cpu *wait_log_cpu(const struct wait_log *log, int32_t cpu);

/* Returns how many of the thread's waits have a record at or before TIME. */
size_t logged_waits_until(const struct logged_thread *thread, uint64_t time);

/* Returns how many of the CPU's runs start at or before TIME. */
size_t logged_runs_until(const struct logged_cpu *cpu, uint64_t time);

/* Returns how many of the CPU's interrupts have ended by TIME. */
size_t logged_interrupts_before(const struct logged_cpu *cpu, uint64_t time);

/* Returns whether the stream of waits may lack records of any length in PERIOD. */
bool wait_log_has_loss(const struct wait_log *log, struct period period);

#endif
