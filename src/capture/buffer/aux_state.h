/*
 * The account of one buffer of hardware trace: which bytes of its stream lie where, which are
 * saved, and what is not known. It is arithmetic on what head.h tells it, and calls no kernel.
 *
 * A position counts the stream's bytes from 0 and leaves out the driver's padding. A place counts
 * an AUX area's bytes from 0 without ever wrapping. A buffer has one area, but for a shared sink,
 * whose trace may land in any CPU's.
 */
#ifndef CAPTURE_BUFFER_AUX_STATE_H
#define CAPTURE_BUFFER_AUX_STATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arch/source.h"
#include "base/queue.h"

struct aux_area {
	const uint8_t *bytes;
	uint64_t head; /* a place: all before it is in the ledger */
	uint64_t min;  /* HEAD_OFFSET: the writer is known to have come at least this far */
	bool blind;    /* records were lost, so the next jump of the head is not just padding */
	int32_t cpu;
	int32_t tid;
};

/* Bytes that adjoin both in the stream and in an area. */
struct aux_span {
	uint64_t stream_offset;
	uint64_t aux_offset;
	uint64_t size;
	uint64_t from_ns;
	uint64_t to_ns;
	uint32_t area;
	uint32_t flags;         /* of the AUX record that ended it */
	bool restart;           /* it does not follow on from the span before */
	bool start_overwritten; /* its start was overwritten, perhaps in the middle of a record */
};

/* A copy of the bytes before a place. If they change, the writer has lapped it. */
struct wrap_canary {
	uint8_t *bytes;
	uint64_t size;
	uint64_t aux_offset;
};

struct aux_state {
	const struct source *source;
	bool overwritten;     /* the areas are mapped read-only */
	bool timed;           /* sync points carry timestamps */
	bool copied;          /* the sink copies its trace out, and may have wrapped before that */
	uint64_t wrap;        /* where an area wraps */
	uint64_t reach;       /* how many bytes behind the head still hold */
	uint64_t sync_period; /* 0 if there are no sync points */

	struct aux_area *areas;
	size_t area_count;
	struct queue spans; /* those that still hold, oldest first */
	struct wrap_canary canary;
	uint64_t written; /* positions */
	uint64_t saved;
	uint64_t time_ns; /* of the newest span, or of the start */
	bool next_restarts;
	bool pinned; /* spans stay, although they no longer hold */

	/* Since the last snapshot: */
	bool doubt;         /* more may be lost than can be counted */
	uint64_t unseen;    /* lost for certain, and never in the stream */
	uint64_t overcount; /* at most this much of the stream may really be padding */

	bool laps_doubt;
	uint64_t capacity; /* the most that one stop yields: less than REACH for a small sink */
	bool overflowed;   /* the sink has wrapped */
};

/* Set the first block of fields and add the areas; then call this. */
void aux_state_start(struct aux_state *aux_state, uint64_t now_ns);
void aux_state_add_area(struct aux_state *aux_state, const uint8_t *bytes, int32_t cpu,
			int32_t tid);
void aux_state_free(struct aux_state *aux_state);

/* SIZE more bytes of the stream lie at AUX_OFFSET, which is not behind the area's head. */
void aux_state_add(struct aux_state *aux_state, size_t area, uint64_t aux_offset, uint64_t size,
		   uint32_t flags, uint64_t time_ns);

/* While pinned, the ledger goes on describing what was copied before it was overwritten. */
void aux_state_pin(struct aux_state *aux_state);
void aux_state_unpin(struct aux_state *aux_state);

/* The position of the oldest byte that still holds, or held when the ledger was pinned. */
uint64_t aux_state_oldest(const struct aux_state *aux_state);

/* The oldest that holds once the writer of the only area has come to AUX_OFFSET. */
uint64_t aux_state_oldest_at(const struct aux_state *aux_state, uint64_t aux_offset);

/* Where STREAM_OFFSET lies in the only area; its head if that position is not written yet. */
uint64_t aux_state_aux_offset(const struct aux_state *aux_state, uint64_t stream_offset);

/* Copies from an area, going round its end as needed. SIZE is at most the wrap. */
void aux_state_read(const struct aux_state *aux_state, size_t area, uint64_t aux_offset, void *out,
		    size_t size);

/* What is lost if DROPPED bytes of the stream cannot be saved. */
struct tally aux_state_lost(const struct aux_state *aux_state, uint64_t dropped);

/* The laps of a writer that is UNPUBLISHED bytes past the head. */
struct tally aux_state_laps(const struct aux_state *aux_state, uint64_t unpublished);

#endif
