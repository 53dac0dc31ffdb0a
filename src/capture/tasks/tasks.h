/*
 * The current and recent threads and mappings of the target, which each snapshot needs to attribute
 * its trace. Only a limited number of ended ones are kept.
 */
#ifndef CAPTURE_TASKS_TASKS_H
#define CAPTURE_TASKS_TASKS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "capture/plan/record_options.h"
#include "capture/system/proc.h"
#include "capture/tasks/objects.h"
#include "capture/tasks/titles.h"

enum {
	MAX_ENDED_TASK_EVENTS = 60000
};

/* The contents of one record: a thread's creation, name or exit, or a mapping. */
struct task_event {
	uint32_t type; /* PERF_RECORD_* */
	int32_t pid;
	int32_t tid;
	uint64_t time_ns;
	uint64_t ended_ns; /* when it ceased to apply; UNKNOWN while it applies */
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
	struct titles *titles; /* or NULL */
	struct task_watcher watcher;
	bool keeps_data; /* keep read-only file mappings as well as code */
	struct task_event **events;
	size_t event_count;
	size_t ended_count;
	uint64_t next_order;
	uint64_t forgotten_ns; /* task events that ended before this may have been dropped */
	struct map threads;
	struct map processes;
};

void tasks_free(struct tasks *tasks);

/* Applies a COMM, MMAP2, FORK or EXIT record. Pass the records in time order. */
void tasks_handle_record(struct tasks *tasks, const struct record *record, uint64_t time_ns);

/*
 * Updates one process from /proc. New threads and mappings start at SINCE_NS, and missing ones end
 * at NOW_NS.
 */
void tasks_scan(struct tasks *tasks, int32_t pid, uint64_t since_ns, uint64_t now_ns);

/* Returns the processes that are not known to have ended. Release the result with ids_free. */
struct ids tasks_processes(const struct tasks *tasks);

/* The same, for threads. */
struct ids tasks_threads(const struct tasks *tasks);

/* Returns a thread's current name, or "" if it is unknown. */
const char *tasks_name(const struct tasks *tasks, int32_t tid);

/* Closes unused files, and ends mappings and processes that are gone. Call it every few seconds. */
void tasks_prune(struct tasks *tasks, uint64_t now_ns);

#endif
