/*
 * The kernel side of a recording: its events, buffers and sideband. One thread must make every call
 * except capture_complete, because a CoreSight sink belongs to the thread that opened the event
 * (tmc_enable_etr_sink_perf()).
 */
#ifndef CAPTURE_SESSION_CAPTURE_H
#define CAPTURE_SESSION_CAPTURE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/snapshot.h"
#include "capture/buffer/reading.h"
#include "capture/plan/plan.h"

struct capture;

/*
 * Opens the events and turns the trace on, or arms it for CMD's exec. What OPTIONS points to must
 * outlive the capture. Returns NULL, with nothing left open, on failure.
 */
struct capture *capture_open(const struct record_options *options, struct listener listener,
			     struct error *err);

/* Closes the events; capture_complete still works. */
void capture_stop(struct capture *capture);
bool capture_is_open(const struct capture *capture);
void capture_free(struct capture *capture);

/* Return what is being recorded now. Both results are valid until the next capture_retune. */
const struct plan *capture_plan(const struct capture *capture);
const struct record_options *capture_options(const struct capture *capture);

/* What capture_drain found that the caller must act on. */
struct capture_news {
	bool snapshot_due; /* full mode has collected enough for a file */
	bool cpu_returned; /* it is traced again only after capture_retune */
	bool target_ended;
};

/* Waits until a drain is due or WAKE_FD is readable, but for at most TIMEOUT_NS. */
void capture_wait(struct capture *capture, int wake_fd, uint64_t timeout_ns);

/*
 * Drains the buffers. If WATCHED, it also periodically stops the sources whose gauge needs a stop.
 * Only capture_wait notices that threads have ended.
 */
struct capture_news capture_drain(struct capture *capture, bool watched);

/*
 * Faults in a little of the memory that the next snapshot is copied to, which in total is as large
 * as the buffers. Returns whether to call it again soon. It is optional, but makes snapshots
 * faster.
 */
bool capture_prefault(struct capture *capture);

/* { 0 } takes the unsaved bytes, up to the snapshot size. */
struct snapshot_flags {
	bool repeats;      /* include the bytes that are saved already */
	bool uncut;        /* ignore the snapshot size */
	bool gathered;     /* only what full mode has drained, with no stop */
	int32_t stuck_tid; /* a thread whose stack is wanted even if it is running, or 0 */
};

/*
 * Copies the buffers to memory as they are now. copier.h explains when that stops the trace. A
 * buffer for which memory is short is left out, with a warning.
 */
struct snapshot *capture_snapshot(struct capture *capture, struct snapshot_flags flags);

/*
 * For sampled stacks: returns a small snapshot of the newest samples, with no kernel symbols. They
 * stay unsaved, and later snapshots are not affected.
 */
struct snapshot *capture_peek(struct capture *capture);

/*
 * Adds the slow parts of a snapshot: build IDs, files and the machine's description. Any thread
 * may call it.
 */
void capture_complete(struct capture *capture, struct snapshot *snapshot);

/*
 * Pauses or resumes the trace. The length of a pause is added to the gap_ns of the next snapshot.
 */
void capture_pause(struct capture *capture, bool paused);

/* Returns an array with a reading of each buffer. The caller frees it. */
struct reading *capture_read(struct capture *capture, size_t *count);

/*
 * Returns the fill of the fullest buffer, as a percentage of what a snapshot can hold. Sets
 * *RECHECK_NS to how soon to call again in order to act between PERCENT and an overwrite.
 * capture_drain must be called with WATCHED.
 */
uint64_t capture_fullest(struct capture *capture, uint64_t percent, uint64_t *recheck_ns);

/*
 * Return the memory that the recording locks, and this user's limit, which is UNKNOWN if there is
 * none.
 */
uint64_t capture_locked_bytes(const struct capture *capture);
uint64_t capture_locked_limit(const struct capture *capture);

/*
 * Return how many processes are traced, which is UNKNOWN for whole CPUs, and how many descendants
 * of the target could not be.
 */
uint64_t capture_processes(const struct capture *capture);
uint64_t capture_untraced_processes(const struct capture *capture);

/* Returns how much is recorded of waits: "full", "partial" or "off". */
const char *capture_waits(const struct capture *capture);

/* plan_memory.h explains what is counted. */
struct capture_memory {
	uint64_t needed;
	uint64_t limit;
	uint64_t usual_queue; /* requests for snapshots are accepted while the queue holds less */
	uint64_t max_queue;   /* from this size on, only the recording's last snapshot fits */
};

struct capture_memory capture_memory(const struct capture *capture);

/*
 * Fails if OPTIONS cannot be recorded. Otherwise sets *REOPENS to whether they need new events. It
 * stores the present memory limit in OPTIONS.
 */
bool capture_check(struct capture *capture, struct record_options *options, bool *reopens,
		   struct error *err);

enum retuning {
	RETUNE_DONE,
	RETUNE_UNDONE, /* refused; the recording continues with the old options */
	RETUNE_BROKEN, /* the old options failed too; the capture is no longer open */
};

/*
 * Switches to OPTIONS. REOPEN discards the buffers, so pause and take a snapshot first. Fills ERR
 * unless it returns RETUNE_DONE.
 */
enum retuning capture_retune(struct capture *capture, const struct record_options *options,
			     bool reopen, struct error *err);

#endif
