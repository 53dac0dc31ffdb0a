/*
 * The threads and mappings of what is traced, now and in the recent past, so that each snapshot
 * can say whose its trace is. Of what has ended, only so much is remembered.
 */
#ifndef CAPTURE_TASKS_TASKS_H
#define CAPTURE_TASKS_TASKS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "capture/plan/record_options.h"
#include "capture/system/proc.h"
#include "capture/tasks/objects.h"

enum {
	MAX_ENDED_TASK_EVENTS = 60000
};

/* One record's worth: a thread's birth, name or end, or a mapping. */
struct task_event {
	uint32_t type; /* PERF_RECORD_* */
	int32_t pid;
	int32_t tid;
	uint64_t time_ns;
	uint64_t ended_ns; /* when it stopped mattering; UNKNOWN while it does */
	uint64_t order;
	union {
		int32_t cpu; /* of an ITRACE_START */
		struct {
			int32_t pid;
			int32_t tid;
		} parent;
		struct {
			char text[PROC_NAME_SIZE];
			bool exec;
		} name;
		struct {
			const struct object *object;
			uint64_t start;
			uint64_t size;
			uint64_t offset;
			uint32_t prot;
			uint32_t flags;
			bool inherited;
		} mapping;
	};
};

/* Start with { .objects = ... }. */
struct tasks {
	struct objects *objects;
	struct task_watcher watcher;
	bool keeps_data; /* read-only mappings of files too, not just code */
	struct task_event **task_events;
	size_t task_event_count;
	size_t ended_count;
	uint64_t next_order;
	uint64_t forgotten_ns; /* facts that ended before this may have been dropped */
	struct map threads;
	struct map processes;
};

void tasks_free(struct tasks *tasks);

/* Takes a COMM, MMAP2, FORK or EXIT record. Give them in the order of their times. */
void tasks_follow(struct tasks *tasks, const struct record *record, uint64_t time_ns);

/*
 * Brings one process up to date from /proc: what is new dates from SINCE_NS, and what is gone
 * ends at NOW_NS.
 */
void tasks_scan(struct tasks *tasks, int32_t pid, uint64_t since_ns, uint64_t now_ns);

/* The processes that have not been seen to end. */
struct ids tasks_processes(const struct tasks *tasks);

/* A thread's present name, or "". */
const char *tasks_name(const struct tasks *tasks, int32_t tid);

/* Call it every few seconds: it lets go of files, and of mappings that were unmapped. */
void tasks_tidy(struct tasks *tasks, uint64_t now_ns);

#endif
