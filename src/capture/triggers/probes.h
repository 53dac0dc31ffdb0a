/* The perf events that report when a function or tracepoint is hit, and their ring buffers. */
#ifndef CAPTURE_TRIGGERS_PROBES_H
#define CAPTURE_TRIGGERS_PROBES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cpus.h"
#include "base/map.h"
#include "capture/system/cgroup.h"
#include "capture/system/event_pages.h"
#include "capture/system/proc.h"
#include "capture/triggers/arguments.h"
#include "capture/triggers/kernel_hits.h"

/*
 * A filter for probes that other processes hit too. auxtop calls libc and the kernel so often that
 * its hits would crowd out the target's. Some tracepoints have a field "comm" of their own, but
 * "COMM" always means the running thread.
 */
#define NOT_OUR_THREADS "!(COMM ~ \"auxtop*\")"

enum probe_role {
	ROLE_MARK, /* only the hit itself matters */
	ROLE_ENTRY,
	ROLE_EXIT,
	ROLE_RETURN,  /* a return probe: the function has already returned */
	ROLE_LAP,     /* it ends one span and starts the next */
	ROLE_RESTART, /* a Go function has grown its stack, and jumps back to its entry */
	ROLE_KERNEL,  /* a system call or the scheduler; see struct kernel_hit */
	ROLE_LOST,    /* not a probe: records may be lost from TIME_NS to LOST_UNTIL_NS */
};

/* What the start and the end of a call or span have in common, besides the process. */
enum pairing {
	PAIR_BY_STACK,    /* the stack pointer, which tells apart recursive calls and coroutines */
	PAIR_BY_GO_FRAME, /* the goroutine, and the frame's place in a stack that may move */
	PAIR_BY_THREAD,   /* the thread, or in Go code the goroutine */
};

/* What a probe on user code reports. All zero gives the stack pointer and the return address. */
struct probe_reading {
	enum pairing pairing;
	uint64_t goroutine_register; /* a mask, or 0 */
	struct argument_places arguments;
	uint32_t string_number; /* the argument that is to be read as a string, or 0 */
};

struct hit {
	uint64_t time_ns; /* CLOCK_MONOTONIC */
	uint32_t trigger;
	enum probe_role role;
	int32_t pid;
	int32_t tid;
	uint64_t stack;          /* the stack pointer as it was at the function's entry */
	uint64_t return_address; /* 0 if unknown */
	uint64_t lost_until_ns;
	bool per_task;
	struct kernel_hit kernel;
	enum pairing pairing;
	uint32_t string_number;
	uint64_t goroutine; /* 0 outside Go code */
	struct argument_values arguments;
};

/* One perf event, on one CPU. */
struct probe {
	uint32_t trigger;
	enum probe_role role;
	/* Where a breakpoint is. All zero for other probes. */
	struct probe_place {
		int32_t pid;
		uint64_t address;
		uint64_t inode;
		uint64_t stack_start; /* see struct proc_origin */
		uint64_t armed_ticks;
	} place;
	struct probe_reading reading;
	uint64_t id;
	int fd; /* -1 once closed; the probe is kept until its last hits have been read */
	bool per_task;
	bool ignores_cgroup;
	struct kernel_probe kernel;
};

/* Start with { 0 }. */
struct probes {
	struct probe_area {
		int32_t cpu;
		uint64_t online_id;
		int fd;
		struct event_pages pages;
	} * areas;
	size_t area_count;
	const struct cpus *mark_cpus; /* ROLE_MARK is probed only on these, unless it is NULL */
	const struct cgroup *cgroup;  /* limits the probes that are not per task; or NULL */
	struct map events;            /* struct probe, by ID */
	struct hit *hits;
	size_t hit_count;
	size_t returned; /* how many of HITS the last drain returned */
	struct bytes drained;
	uint64_t lost;
	bool has_closed; /* the next drain frees the closed probes */
};

/*
 * Maps a data area on each CPU, unless already done. Fails if even one page each cannot be mapped.
 */
bool probes_start(struct probes *probes, struct error *err);
void probes_free(struct probes *probes);

/* Returns whether a CPU has come online since the start. Such a CPU has no working probes. */
bool probes_outdated(const struct probes *probes);

/*
 * Opens ATTR on every CPU, for each of TIDS, or for all tasks if TIDS is NULL. PROBE gives the
 * trigger, role, place and reading. On failure it sets errno and may leave some events open. EMFILE
 * means that there are too many threads.
 */
bool probes_add(struct probes *probes, union event_attr attr, const char *filter,
		const struct ids *tids, struct probe probe);

/* Sets the attributes that every probe with this role has. */
void probe_set_attributes(struct perf_event_attr *attr, enum probe_role role);

/* Enables or disables the trigger's probes, with their inherited copies. */
void probes_enable(struct probes *probes, uint32_t trigger, bool enabled);

/* These close one probe, or all of a trigger. Their unread hits are still returned. */
void probe_close(struct probe *probe);
void probes_remove(struct probes *probes, uint32_t trigger);

/*
 * Closes the probes whose threads have all exited or called exec. This can use up a wakeup, so call
 * probes_drain() before the next wait.
 */
void probes_close_ended(struct probes *probes);

/*
 * Returns the new hits in time order. They are valid until the next call. *MORE is set if some were
 * held back, and the caller should then call again at once. Those of ROLE_KERNEL can wait.
 */
const struct hit *probes_drain(struct probes *probes, size_t *count, bool *more);

#endif
