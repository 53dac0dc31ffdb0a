/*
 * A buffer as the user sees it: a row of the gauge, and a part of each snapshot. There are three
 * kinds, each in a file of its own.
 */
#ifndef CAPTURE_BUFFER_BUFFER_H
#define CAPTURE_BUFFER_BUFFER_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/buffer/copy_range.h"
#include "capture/buffer/event_mmap.h"
#include "capture/buffer/ranges.h"
#include "capture/buffer/rate_meter.h"
#include "capture/buffer/reading.h"
#include "capture/system/perf_clock.h"

struct buffer;

/* The operations of one kind of buffer. Those that a kind does not need are NULL. */
struct buffer_kind {
	/* Allocates the kind's state and starts the rate meter. */
	void (*start)(struct buffer *buffer);
	void (*free)(struct buffer *buffer);
	/*
	 * Handles a record from one of its event mmaps. Returns true if the buffer keeps the
	 * record, and false if it is sideband.
	 */
	bool (*handle_record)(struct buffer *buffer, const struct event_mmap *mmap,
			      const struct record *record, uint64_t time_ns);
	/*
	 * Runs before the data areas are drained. Makes the driver publish its head, if that is due
	 * or the buffer is frozen.
	 */
	void (*before_drain)(struct buffer *buffer, bool watched);
	/* Runs after they are drained. */
	void (*after_drain)(struct buffer *buffer);
	/*
	 * Faults in a little of the memory for a copy of at most MAX bytes. Returns false if
	 * nothing is left to do.
	 */
	bool (*prefault)(struct buffer *buffer, uint64_t max);
	/* Returns how many bytes can be taken without stopping the trace, in full mode. */
	uint64_t (*ready)(const struct buffer *buffer);
	/* Fills in the size, counts and offsets of READING. MAX is the snapshot size. */
	void (*read)(struct buffer *buffer, uint64_t max, struct reading *reading);
	/*
	 * Adds chunks based on MODEL to SNAPSHOT, and their counts to its summary. For an
	 * overwritten AUX area, copier_run must have run first. Fails if memory is short, and then
	 * marks nothing as saved.
	 */
	bool (*take)(struct buffer *buffer, const struct copy_request *request,
		     const struct chunk *model, struct snapshot *snapshot, struct error *err);
};

extern const struct buffer_kind trace_buffer_kind;    /* an AUX area */
extern const struct buffer_kind backward_buffer_kind; /* samples that the kernel overwrites */
extern const struct buffer_kind queued_buffer_kind;   /* samples that are drained into memory */

struct buffer {
	const struct buffer_kind *kind; /* NULL if none of its event mmaps is open */
	void *state;
	const struct plan *plan;
	const struct perf_clock *clock;
	struct event_mmap **mmaps; /* those that are open */
	size_t mmap_count;
	uint32_t index;
	int32_t cpu;
	int32_t tid;
	char *cpus;
	uint64_t size;

	bool on;             /* the recording is not paused */
	uint64_t started_ns; /* when it was first on; 0 until then */
	uint64_t off_ns;     /* when it was last turned off */
	uint64_t covered_ns; /* snapshots have covered the time up to here */
	uint64_t frozen_ns;  /* when it was stopped for a snapshot; 0 if it is not */
	uint64_t pause_ns;   /* the total time stopped since the copier last reset this */
	uint64_t end_ns;     /* when its part of the latest snapshot ends */
	uint64_t due_ns;     /* when before_drain must next run, or UNKNOWN */
	bool stalled;        /* the driver has stopped, and cannot be restarted */
	bool warned_of_stall;

	uint64_t saved_end; /* for samples: the stream offset at which the last snapshot ended */
	struct ranges saved;
	struct rate_meter meter;
	struct loss_flags flags;       /* since it was opened */
	struct loss_flags fresh_flags; /* since the last snapshot */
	struct queue recent;           /* of struct aux_event */
	struct queue trend;            /* of rates */
};

uint64_t buffer_now(const struct buffer *buffer);

/* Call it after the buffer's events are enabled, or before they are disabled. */
void buffer_set_on(struct buffer *buffer, bool on);

/* Returns whether the buffer is an AUX area. Its state is then a struct trace_buffer. */
bool buffer_has_aux_state(const struct buffer *buffer);

/*
 * Disable the buffer's events for a snapshot, and enable them again. Neither has any effect while
 * the recording is paused.
 */
void buffer_freeze(struct buffer *buffer);
void buffer_thaw(struct buffer *buffer);

/*
 * Makes the driver publish the head of the buffer's only event mmap. A frozen buffer has published
 * it already.
 */
void buffer_publish(struct buffer *buffer);

/*
 * Counts the record's loss flags and passes it to the kind. Returns false if the record is
 * sideband.
 */
bool buffer_handle_record(struct buffer *buffer, const struct event_mmap *mmap,
			  const struct record *record, uint64_t time_ns);

/* Fills READING, except for its name and generation. MAX is the snapshot size. */
void buffer_read(struct buffer *buffer, uint64_t max, struct reading *reading);

/*
 * A helper for the kinds: fills READING from the rate meter and from a count of TOTAL bytes
 * written, of which SAVED are saved. MAX is the snapshot size.
 */
void buffer_read_count(const struct buffer *buffer, uint64_t total, uint64_t saved, uint64_t max,
		       struct reading *reading);

/*
 * A helper for the kinds: takes ownership of RECORDS, which start at STREAM_OFFSET, and adds them
 * as a chunk. Unsaved bytes before them count as lost. Advances saved_end.
 */
void buffer_deliver_records(struct buffer *buffer, struct extent records, uint64_t stream_offset,
			    const struct chunk *model, struct snapshot *snapshot);

void buffer_free(struct buffer *buffer);

#endif
