/* Reads processes, threads and mappings from /proc. A task that has just exited is left out. */
#ifndef CAPTURE_SYSTEM_PROC_H
#define CAPTURE_SYSTEM_PROC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/record.h"

enum {
	PROC_NAME_SIZE = 16
};

struct ids {
	int32_t *ids;
	size_t count;
};

void ids_add(struct ids *ids, int32_t id);
void ids_free(struct ids *ids);

struct ids proc_processes(void);
struct ids proc_threads(int32_t pid);

/*
 * Appends the living descendants of PIDS to it, parents first, and removes duplicates. auxtop
 * itself and the processes that it started are never added.
 */
void proc_add_descendants(struct ids *pids);

/* Returns whether this user passes the ptrace access check for the thread. */
bool proc_is_ours(int32_t tid);

/* Returns false if there is no such thread. */
bool proc_name(int32_t tid, char name[PROC_NAME_SIZE]);

/* Returns the last number on the line "KEY:" of /proc/TID/status, or -1. */
int64_t proc_status(int32_t tid, const char *key);

struct proc_stat {
	char state;
	int32_t parent;
	int32_t session;
	uint32_t flags; /* the kernel's PF_* bits */
	uint64_t start_ticks;
};

/* Reads /proc/TID/stat. Returns false if there is no such thread. */
bool proc_stat(int32_t tid, struct proc_stat *stat);

/* Returns the state letter that ps shows, or '\0' if there is no such thread. */
char proc_state(int32_t tid);

struct proc_origin {
	int32_t parent;
	bool only_forked;        /* it has not called exec since */
	uint64_t start_ticks;    /* see proc_now_ticks() */
	uint64_t stack_start;    /* fork keeps it, and exec chooses a new one */
	uint64_t arguments_size; /* as exec laid them out; 0 if this user may not know */
};

/* Returns zeros if there is no such process. */
struct proc_origin proc_origin(int32_t pid);

/* Returns the time since boot, in the clock ticks that /proc uses. */
uint64_t proc_now_ticks(void);

/* Returns whether the thread exists and is not a zombie. */
bool proc_alive(int32_t tid);

/*
 * Returns PID, or another of its threads if the main thread has exited. /proc shows no mappings,
 * root folder or memory for a thread that has exited.
 */
int32_t proc_live_thread(int32_t pid);

/* Copies SIZE bytes from the process. Returns false if they are not mapped or access is denied. */
bool proc_read_memory(int32_t pid, uint64_t address, void *out, size_t size);

/* Calls VISIT for each mapping. Anonymous ones are named "//anon", as in MMAP records. */
void proc_mappings(int32_t pid, void (*visit)(void *context, const struct mapping_record *mapping),
		   void *context);

#endif
