/*
 * The record options, checked against this machine: the events to open, with their attributes and
 * sizes.
 */
#ifndef CAPTURE_PLAN_PLAN_H
#define CAPTURE_PLAN_PLAN_H

#include <stdbool.h>
#include <stdint.h>

#include "arch/source.h"
#include "capture/plan/event_list.h"
#include "capture/plan/plan_waits.h"
#include "capture/plan/record_options.h"
#include "capture/system/notice.h"
#include "capture/system/privileges.h"
#include "capture/system/proc.h"

#define DEFAULT_BUFFER (4 * MIB)
#define LARGEST_BUFFER (4 * GIB)
#define DEFAULT_SAMPLE (4 * KIB)
#define MIN_SAMPLE UINT64_C(64)
#define LARGEST_SAMPLE (60 * KIB)
#define MIN_SNAPSHOT UINT64_C(64)

struct plan {
	struct event_list list;
	size_t trace_count; /* the list starts with this many events that write hardware trace */
	size_t dummy;       /* the index of the dummy event, which reports tasks and mappings */
	const struct source *source; /* NULL for sampled stacks */
	char source_name[64];        /* "intel_pt", a raw PMU's name, or the sampled event's */
	struct sink sink;
	struct extent tracing_data;
	enum mode mode;
	struct wait_plan waits;

	struct cpus cpus;
	bool cpu_wide;
	const struct cgroup *cgroup; /* limits every event but the dummy; or NULL */
	bool per_thread;
	bool inherit;
	bool switches;
	bool traces_kernel;
	bool freezes;

	struct memory_limit memory;
	uint64_t buffer_count; /* an estimate until the events are open */
	bool compact;          /* the memory limit requires small data areas and histories */
	bool locking_limited;

	uint64_t buffer_size;
	bool may_shrink; /* no size was requested, so a smaller one is acceptable */
	uint64_t min_buffer;
	uint64_t max_buffer;
	uint64_t data_size;     /* 0: chosen to suit the buffer */
	uint64_t snapshot_size; /* 0: the whole buffer */
	uint64_t sample_size;
	uint64_t max_frequency;
	uint64_t default_frequency; /* chosen to suit the buffer, or 0 */
	uint64_t largest_sample;    /* the maximum size of one sample record */
};

/*
 * Fills PLAN. Fails if the options contradict each other or need something that this machine lacks.
 * It leaves no event open, and tells LISTENER what it rounds or assumes. Call plan_free even after
 * a failure.
 */
bool plan_make(struct plan *plan, const struct record_options *options,
	       const struct privileges *privileges, const struct listener *listener,
	       struct error *err);

void plan_free(struct plan *plan);

/*
 * Returns the processes that TARGET names, then those in KNOWN, which may be NULL, then the present
 * descendants of both if PLAN traces descendants.
 */
struct ids plan_processes(const struct plan *plan, const struct target *target,
			  const struct ids *known);

/*
 * Returns whether only one thread can be traced. An ETR or ETF serves all of auxtop's events at
 * once, and gives what it holds to the last one to stop (tmc_update_etr_buffer()). With a buffer
 * for each thread, that mixes or loses their trace.
 */
bool plan_takes_one_thread(const struct plan *plan);

/*
 * Returns whether snapshot mode avoids the driver's overwrite mode. The AUX area is then writable
 * and twice the size of the buffer, and auxtop keeps freeing its older half.
 */
bool plan_keeps_half(const struct plan *plan);

/*
 * Returns the best trace hardware, which is recorded when no event is named, or NULL if there is
 * none.
 */
const struct source *plan_default_source(void);

/* Returns whether the PMU writes to an AUX area, as far as this user can find out. */
bool plan_pmu_has_aux(const struct pmu *pmu);

#endif
