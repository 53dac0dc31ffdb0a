/*
 * One generation of a recording: the open events of a plan, with their event mmaps and buffers.
 * Each reopening starts a new generation.
 */
#ifndef CAPTURE_SESSION_SESSION_H
#define CAPTURE_SESSION_SESSION_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/buffer.h"
#include "capture/session/descendants.h"
#include "capture/system/code_watch.h"
#include "capture/system/kernel_image.h"
#include "capture/tasks/code_changes.h"
#include "capture/tasks/tasks.h"
#include "capture/waits/waits.h"

/* The assumed speed of a copy, until one has been measured. */
#define FIRST_COPY_BYTES_PER_S (4 * GIB)

/* What all generations share. */
struct capture_shared {
	struct listener listener;
	struct privileges privileges;
	struct perf_clock clock;
	struct tasks tasks;
	struct kernel_image kernel;
	struct code_watch code_watch;
	struct code_changes code_changes;
	bool warned_of_lost_changes;
	struct map thread_indexes; /* the idx of each per-thread buffer, by thread and event */
	struct descendants descendants;
	bool start_paused;
	bool warned_of_sideband;
	uint32_t generations;
};

/* Records that were read from the kernel's data areas and are not yet sorted by time. */
struct collected {
	struct bytes bytes;
	struct arrival *arrivals;
	size_t count;
	size_t room;
};

struct session {
	struct capture_shared *shared;
	struct plan plan;
	uint32_t generation;
	struct area_sizes sizes;
	struct event_mmap *mmaps;
	size_t mmap_count;
	struct buffer *buffers;
	size_t buffer_count;
	struct waits *waits; /* or NULL */
	bool on_exec;        /* the kernel enables the trace when CMD calls exec */

	struct map *covered; /* while opening: the threads that have events */
	struct collected collected;
	uint64_t hw_ids[MAX_CPUS]; /* CoreSight's trace ID and sink, from HW_ID records */
	bool raw;
	uint64_t lost_since_ns;    /* records were lost from about here on; 0 if none were */
	uint64_t drained_ns;       /* no records were lost before this time */
	int32_t stuck_tid;         /* from the flags of the snapshot that is being taken */
	uint64_t taken_ns;         /* the time of the last snapshot */
	uint64_t copy_bytes_per_s; /* as measured by the copier */
};

#define FOR_EACH_BUFFER(buffer, session)                                                           \
	for (struct buffer * (buffer) = (session)->buffers;                                        \
	     (buffer) < (session)->buffers + (session)->buffer_count; (buffer)++)

#define FOR_EACH_MMAP(mmap, session)                                                               \
	for (struct event_mmap * (mmap) = (session)->mmaps;                                        \
	     (mmap) < (session)->mmaps + (session)->mmap_count; (mmap)++)

/*
 * Opens PLAN on TARGET with the trace still off, and takes ownership of PLAN. Returns NULL, with
 * nothing left open, on failure.
 */
struct session *session_open(struct capture_shared *shared, struct plan *plan,
			     const struct target *target, struct error *err);
void session_close(struct session *session);

/*
 * Passes every new record, in time order, to the tasks, its buffer or the sideband of its event
 * mmap.
 */
void session_drain(struct session *session);

/*
 * The fast part of session_drain for one buffer: reads its records, but passes them only to its AUX
 * state for now.
 */
void session_collect(struct session *session, const struct buffer *buffer);

/* Updates the tasks from /proc. New threads and mappings get the time SINCE_NS. */
void session_scan(struct session *session, const struct target *target, uint64_t since_ns);

/*
 * Opens the events for waits, after session_scan. Only the first generation says what is missing.
 */
void session_open_waits(struct session *session, const struct target *target);

/*
 * Pauses or resumes the recording of waits. A later generation opens their events only here, so
 * that its trace is not off for longer.
 */
void session_enable_waits(struct session *session, const struct target *target, bool on);

/* Moves new records of changes to the kernel's code from their data areas into the shared state. */
void session_drain_code_changes(struct session *session);

/* Returns an empty snapshot with a summary for each buffer. */
struct snapshot *session_begin_snapshot(const struct session *session);

/*
 * Moves the bytes of buffer INDEX into SNAPSHOT. If memory is short, it warns and leaves them in
 * the buffer.
 */
void session_take(struct session *session, size_t index, const struct copy_request *request,
		  struct snapshot *snapshot);

/* Notes in SUMMARY that the snapshot has all that the buffer can give, up to the request's time. */
void session_cover(struct buffer *buffer, const struct copy_request *request,
		   struct buffer_summary *summary);

/* Like session_take for all buffers, including everything that they hold at this moment. */
void session_take_all(struct session *session, const struct copy_request *request,
		      struct snapshot *snapshot);

/*
 * Adds the events, the sideband, the synthesized records and the rest of what is needed to decode
 * SNAPSHOT on its own.
 */
void session_finish_snapshot(struct session *session, struct snapshot *snapshot);

/* See capture_peek(). */
struct snapshot *session_peek(struct session *session);

#endif
