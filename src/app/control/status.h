/* The status of a running recording, as plain data for the screen and `auxtop status`. */
#ifndef APP_CONTROL_STATUS_H
#define APP_CONTROL_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "app/control/tuning.h"
#include "capture/buffer/reading.h"
#include "capture/triggers/trigger.h"

enum recording_state {
	RECORDING_TRACING,
	RECORDING_PAUSED,
	RECORDING_TARGET_ENDED, /* the buffers can still be saved */
	RECORDING_STOPPING,     /* queued snapshots are being written */
};

/* What the latest check of the newest samples found. */
struct stack_quality {
	uint64_t checked; /* samples with a user stack; 0 if there has been no check */
	uint64_t broken;  /* those whose stack does not reach the thread's entry function */
	uint64_t unnamed; /* those whose innermost user function has no name */
	char advice[256]; /* empty unless many are broken or unnamed */
};

struct status {
	int32_t pid; /* auxtop's own */
	enum recording_state state;
	char source[64];
	char event[128];
	char target[128];            /* "all CPUs", "pid 4121 gateway" */
	bool sampled;                /* sampled stacks, not hardware trace */
	uint64_t period;             /* events between samples, where no frequency is set; else 0 */
	char call_graph[8];          /* "fp", "dwarf" or "no" */
	char call_graph_reason[160]; /* why auxtop chose it, or empty */
	uint64_t stack_size;         /* copied with each sample, or 0 */
	struct stack_quality stacks;
	char waits[8]; /* "full", "partial" or "off" */
	/* CMD's status as a shell reports it; -1 while it runs or if there is no CMD. */
	int32_t exit_status;
	int32_t daemon_pid; /* the daemon that the recording follows in place of CMD, or 0 */
	uint64_t elapsed_ns;
	struct tuning tuning;
	struct tuning_limits limits;
	uint32_t pending_changes; /* tuning requests not yet applied or refused */

	uint64_t processes;          /* that are traced; UNKNOWN if whole CPUs are */
	uint64_t untraced_processes; /* descendants of the target that could not be traced */

	uint64_t memory_needed; /* at worst, for the buffers and their snapshots */
	uint64_t memory_limit;
	uint64_t locked_bytes;
	uint64_t locked_limit; /* UNKNOWN if there is no limit */

	uint64_t ring_files;
	uint64_t ring_bytes;
	uint64_t ring_quota;
	uint64_t saved;     /* snapshots that this recording has put on disk */
	uint64_t queued;    /* in memory, waiting for the disk */
	uint64_t refused;   /* snapshot requests that produced no file */
	uint64_t outranked; /* snapshots that --keep-worst did not keep */
	char trouble[256];  /* why saving currently fails, or empty */

	struct trigger_status triggers[MAX_TRIGGERS];
	uint32_t trigger_count;

	struct reading *readings;
	size_t reading_count;
};

void status_copy(struct status *copy, const struct status *status);
void status_free(struct status *status);

#endif
