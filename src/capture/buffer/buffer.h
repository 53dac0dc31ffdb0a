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

/* A hook that is NULL has nothing to do. */
struct buffer_kind {
	/* Makes the kind's state and starts the meter. */
	void (*start)(struct buffer *buffer);
	void (*free)(struct buffer *buffer);
	/* A record from one of its taps. Returns true if it is the buffer's own, not sideband. */
	bool (*follow)(struct buffer *buffer, const struct event_mmap *event_mmap,
		       const struct record *record, uint64_t time_ns);
	/* Before the taps are drained: has the driver publish, if that is due or it is frozen. */
	void (*before_drain)(struct buffer *buffer, bool watched);
	/* After they are. */
	void (*after_drain)(struct buffer *buffer);
	/* Does a little of what speeds up a copy of at most MAX bytes. False if nothing is left.
	 */
	bool (*warm)(struct buffer *buffer, uint64_t max);
	/* Bytes that are ready to be taken without a stop, in full mode. */
	uint64_t (*ready)(const struct buffer *buffer);
	/* Fills the size, the figures and the places. */
	void (*read)(struct buffer *buffer, uint64_t max, struct reading *reading);
	/*
	 * Adds chunks like MODEL to SNAPSHOT, and their figures to its summary. Trace that is
	 * overwritten must have been through the copier. Fails, with nothing marked saved, if
	 * memory is short.
	 */
	bool (*take)(struct buffer *buffer, const struct copy_request *request,
		     const struct chunk *model, struct snapshot *snapshot, struct error *err);
};

extern const struct buffer_kind trace_buffer_kind;    /* an AUX area */
extern const struct buffer_kind backward_buffer_kind; /* samples that the kernel overwrites */
extern const struct buffer_kind queued_buffer_kind;   /* samples that are drained into memory */

struct buffer {
	const struct buffer_kind *kind; /* NULL if none of its taps is open */
	void *state;
	const struct plan *plan;
	const struct perf_clock *clock;
	struct event_mmap **event_mmaps; /* those that are open */
	size_t event_mmap_count;
	uint32_t index;
	int32_t cpu;
	int32_t tid;
	char *cpus;
	uint64_t size;

	bool on;            /* the recording is not paused */
	uint64_t frozen_ns; /* when it was stopped for a snapshot; 0 if it is not */
	uint64_t pause_ns;  /* the sum of its stops, from wherever that was last set to 0 */
	uint64_t cut_ns;    /* the moment that its part of the latest snapshot ends at */
	uint64_t due_ns;    /* when it next wants prodding, or UNKNOWN */
	bool stalled;       /* the driver has stopped, and cannot be restarted */
	bool told_of_stall;

	struct ranges saved;
	struct rate_meter meter;
	struct loss_flags flags;       /* since it was opened */
	struct loss_flags fresh_flags; /* since the last snapshot */
	struct queue recent;           /* of struct aux_event */
	struct queue trend;            /* of rates */
};

uint64_t buffer_now(const struct buffer *buffer);

/* Whether it is hardware trace in an AUX area, with a struct trace_buffer as its state. */
bool buffer_has_aux_state(const struct buffer *buffer);

/* Turns its taps off for a snapshot, and on again. Neither does anything while it is paused. */
void buffer_freeze(struct buffer *buffer);
void buffer_thaw(struct buffer *buffer);

/* Has the driver of its only tap publish the head. A frozen one has done so. */
void buffer_publish(struct buffer *buffer);

/* Counts the record's flags, and passes it to the kind. Returns as the kind's follow does. */
bool buffer_follow(struct buffer *buffer, const struct event_mmap *event_mmap,
		   const struct record *record, uint64_t time_ns);

/* Fills READING but for its name and generation. MAX is the snapshot size. */
void buffer_read(struct buffer *buffer, uint64_t max, struct reading *reading);

/*
 * For the kinds: fills in what follows from a count of TOTAL bytes, of which SAVED are saved and
 * the newest MAX could be, and from the meter.
 */
void buffer_read_count(const struct buffer *buffer, uint64_t total, uint64_t saved, uint64_t max,
		       struct reading *reading);

/* For the kinds: adds whole records at STREAM_OFFSET as a chunk, and counts what it skips as lost.
 */
void buffer_deliver_records(struct buffer *buffer, struct extent records, uint64_t stream_offset,
			    uint64_t saved, const struct chunk *model, struct snapshot *snapshot);

void buffer_free(struct buffer *buffer);

#endif
