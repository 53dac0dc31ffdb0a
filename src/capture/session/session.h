/* One generation of a recording: a plan's events, open, with their taps and buffers. */
#ifndef CAPTURE_SESSION_SESSION_H
#define CAPTURE_SESSION_SESSION_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/buffer.h"
#include "capture/system/code_watch.h"
#include "capture/system/kernel_image.h"
#include "capture/tasks/code_changes.h"
#include "capture/tasks/tasks.h"

/* The speed of a copy, until one is measured. */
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
	bool told_of_lost_changes;
	struct map thread_indexes;    /* of threads' buffers, by thread and event */
	struct map untraced_children; /* the children that -p's processes had before they were
					 traced */
	bool start_paused;
	bool told_of_sideband;
	uint32_t generations;
};

/* Records that have left the kernel's data areas, and wait to be put in order. */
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
	struct event_mmap *event_mmaps;
	size_t event_mmap_count;
	struct buffer *buffers;
	size_t buffer_count;
	bool on_exec; /* the trace turns itself on */

	struct map *covered; /* while opening: the threads that have events */
	struct collected collected;
	uint64_t hw_ids[MAX_CPUS]; /* CoreSight's trace ID and sink, from HW_ID records */
	bool raw;
	uint64_t blind_since_ns;   /* records were lost from about here on; 0 if none were */
	uint64_t drained_ns;       /* before this, none were */
	uint64_t taken_ns;         /* the time of the last snapshot */
	uint64_t copy_bytes_per_s; /* as the copier has found it */
};

#define FOR_EACH_BUFFER(buffer, session)                                                           \
	for (struct buffer * (buffer) = (session)->buffers;                                        \
	     (buffer) < (session)->buffers + (session)->buffer_count; (buffer)++)

/*
 * Opens PLAN, which it takes over, on TARGET, and learns the threads and mappings that are there.
 * The trace is still off. Returns NULL, with nothing left open, on failure.
 */
struct session *session_open(struct capture_shared *shared, struct plan *plan,
			     const struct target *target, struct error *err);
void session_close(struct session *session);

/* Gives every new record to the tasks, its buffer or its tap's sideband, in the order of time. */
void session_drain(struct session *session);

/* The quick part of that, for one buffer of hardware trace: only its ledger hears of them yet. */
void session_collect(struct session *session, const struct buffer *buffer);

/* Brings the tasks up to date from /proc; what is new dates from SINCE_NS. */
void session_scan(struct session *session, const struct target *target, uint64_t since_ns);

/* Moves the new changes to the kernel's code from their data areas into the common state. */
void session_follow_kernel_code(struct session *session);

/* An empty snapshot with a summary for each buffer. */
struct snapshot *session_begin_snapshot(const struct session *session);

/* Moves the bytes of buffer PLACE into SNAPSHOT. If memory is short it warns, and leaves them. */
void session_take(struct session *session, size_t place, const struct copy_request *request,
		  struct snapshot *snapshot);

/* The same for all buffers, with all that they hold at this moment. */
void session_take_all(struct session *session, const struct copy_request *request,
		      struct snapshot *snapshot);

/* Adds the events, the sideband, the scene and the rest that lets SNAPSHOT stand alone. */
void session_finish_snapshot(struct session *session, struct snapshot *snapshot);

#endif
