/* What the user asked to record, before it is checked against this machine. */
#ifndef CAPTURE_PLAN_RECORD_OPTIONS_H
#define CAPTURE_PLAN_RECORD_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/cpus.h"
#include "base/snapshot.h"
#include "capture/system/cgroup.h"
#include "capture/system/memory_limit.h"

/* One -e, with the --filter options that followed it. */
struct event_option {
	const char *text;
	char *filter; /* or NULL */
};

enum call_graph {
	CALL_GRAPH_DEFAULT, /* CALL_GRAPH_AUTO for sampled stacks, none beside hardware trace */
	CALL_GRAPH_AUTO,    /* see auto_call_graph.h */
	CALL_GRAPH_NONE,
	CALL_GRAPH_FRAME_POINTERS,
	CALL_GRAPH_DWARF,
};

struct target {
	bool all_cpus; /* -a */
	bool has_cpus; /* -C */
	struct cpus cpus;
	struct cgroup *cgroup; /* -G: whole CPUs, but only while its members run; or NULL */
	int32_t *pids;
	size_t pid_count;
	int32_t *tids;
	size_t tid_count;
	bool per_thread;
	bool no_inherit;
	int32_t child;       /* CMD, which waits before its exec; 0 if there is none */
	const char *command; /* the program that CMD will run, or NULL */
};

static inline bool target_is_cpu_wide(const struct target *target)
{
	return !target->pid_count && !target->tid_count &&
	       (target->all_cpus || target->has_cpus || target->cgroup || !target->child);
}

/* Callbacks for each new process of the target and each executable mapping. Either may be NULL. */
struct task_watcher {
	void (*process)(void *context, int32_t pid);
	void (*mapping)(void *context, const struct mapping_record *mapping);
	void *context;
};

/* A size or rate of 0 asks for the default. */
struct record_options {
	struct event_option *events;
	size_t event_count;
	struct target target;
	enum mode mode;
	bool mode_given;
	uint64_t buffer_size;
	bool may_shrink;            /* use a smaller buffer if this size cannot be mapped */
	uint64_t data_size;         /* of the data area that accompanies hardware trace */
	struct memory_limit memory; /* if its bytes are 0, the limit is looked up */
	uint64_t snapshot_size;
	uint64_t sample_size;
	uint64_t frequency;
	uint64_t period;
	enum call_graph call_graph;
	uint32_t stack_size; /* copied with each sample, for CALL_GRAPH_DWARF */
	uint64_t ring_quota; /* limits the waits, and CALL_GRAPH_AUTO's buffer; or 0 */
	/* Set by auto_call_graph_choose(). */
	uint64_t default_frequency;
	uint64_t default_buffer;
	bool finds_leaf_callers; /* with frame pointers, also copy the top of the stack */
	char call_graph_reason[160];
	bool user_only;
	bool kernel_only;
	bool no_switches;
	bool waits;   /* record why threads wait, unless NO_SWITCHES */
	bool titles;  /* record the titles that processes give themselves */
	bool freezes; /* always stop hardware trace while it is copied */
	bool start_paused;
	struct task_watcher watcher;
	bool no_hardware; /* with no event named, sample stacks even if there is trace hardware */
	/*
	 * These settings were changed during the recording, so they override the events' own terms.
	 */
	bool retuned_mode;
	bool retuned_sample;
	uint64_t retuned_frequency; /* only for the events that are sampled by frequency */
};

#endif
