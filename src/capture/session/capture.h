/*
 * A recording's side of the kernel: its events, buffers and sideband. One thread makes every call
 * but capture_complete, because a CoreSight sink belongs to the thread that opened it.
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

/* What is being recorded now. Both hold until the next capture_retune. */
const struct plan *capture_plan(const struct capture *capture);
const struct record_options *capture_options(const struct capture *capture);

/* What capture_wait found that the caller must act on. */
struct capture_news {
	bool snapshot_due; /* full mode has gathered a file's worth */
	bool cpu_returned; /* it is traced again only after capture_retune */
	bool target_ended;
};

/*
 * Looks after the buffers, for at most TIMEOUT_NS or until WAKE_FD can be read. While WATCHED, the
 * sources that can only be gauged by stopping them are stopped now and then.
 */
struct capture_news capture_wait(struct capture *capture, int wake_fd, uint64_t timeout_ns,
				 bool watched);

/*
 * Faults in a little of the memory that the next snapshot is copied to, which in all is as large as
 * the buffers. Returns whether to call it again soon. A snapshot works without, but more slowly.
 */
bool capture_prefault(struct capture *capture);

/* { 0 } takes the unsaved bytes, up to the snapshot size. */
struct snapshot_flags {
	bool repeats;  /* the saved ones too */
	bool uncut;    /* whatever the snapshot size */
	bool gathered; /* only what full mode has drained, with no stop */
};

/* Copies the buffers to memory as they are now; copier.h says how long the trace is off. */
struct snapshot *capture_snapshot(struct capture *capture, struct snapshot_flags snapshot_flags);

/* The slow rest of a snapshot, for a writer's thread: build IDs, files and the machine. */
void capture_complete(struct capture *capture, struct snapshot *snapshot);

/* The time that the trace is off goes into the gap_ns of the first snapshot after it. */
void capture_pause(struct capture *capture, bool paused);

/* A reading of each buffer; the caller frees them. */
struct reading *capture_read(struct capture *capture, size_t *count);

/*
 * The fill of the fullest buffer, as a percentage of what a snapshot can hold. *LOOK_AGAIN_NS gets
 * how soon to ask again so as to act between PERCENT and an overwrite. Needs WATCHED waits.
 */
uint64_t capture_fullest(struct capture *capture, uint64_t percent, uint64_t *look_again_ns);

uint64_t capture_locked_bytes(const struct capture *capture);
uint64_t capture_locked_limit(const struct capture *capture);

/* Fails if OPTIONS cannot be recorded. Else *REOPENS says whether it needs new events. */
bool capture_check(struct capture *capture, const struct record_options *options, bool *reopens,
		   struct error *err);

enum retuning {
	RETUNE_DONE,
	RETUNE_UNDONE, /* refused: the recording goes on as it was */
	RETUNE_BROKEN, /* and could not be reopened either: the capture is no longer open */
};

/* Changes to OPTIONS. With REOPEN the buffers are dropped: pause and take a snapshot first. */
enum retuning capture_retune(struct capture *capture, const struct record_options *options,
			     bool reopen, struct error *err);

#endif
