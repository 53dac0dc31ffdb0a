/*
 * The accounting for one buffer of hardware trace: where each byte of the stream is, which bytes
 * are saved, and which counts are uncertain. head.h supplies the input. Nothing here calls the
 * kernel.
 *
 * A stream offset counts trace bytes from the start of the recording, without the driver's padding.
 * An AUX offset counts the bytes of an AUX area, with the padding, and never wraps: the byte is at
 * bytes[aux_offset % wrap]. A buffer has one area, unless CPUs share a sink, whose trace may be
 * copied to the area of any of them (tmc_update_etr_buffer()).
 *
 * Example: SPE with wrap = retained = 8192. The driver has reported the spans A, B and C, and has
 * skipped 16 bytes before each half (arm_spe_pmu_next_snapshot_off()).
 *
 *   AUX offset     0         1024      4080  4096        8176  8192    9216 = head
 *                  |   lost  |    A    | pad |     B     | pad |   C   |
 *   stream offset  0         1024      4080  4080        8160  8160    9184 = written
 *
 *   index in the   0         1024      4080  4096        8176  8192
 *   AUX area       |    C    |    A    | pad |     B     | pad |
 *
 * C has overwritten the first 9216 - 8192 = 1024 bytes of A, so the oldest valid stream offset is
 * 1024. Stream offset 8200 is 40 bytes into C: AUX offset 8232, or index 40. If saved = 500, the
 * next snapshot loses 524 bytes, plus the partial record at the start of A.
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
	uint64_t head;     /* the AUX offset up to which trace is accounted for */
	uint64_t reached;  /* HEAD_OFFSET: the hardware has reached at least this AUX offset */
	bool records_lost; /* so the next jump of the head may be trace, not just padding */
	int32_t cpu;
	int32_t tid;
};

/* Bytes that are contiguous both in the stream and in an area. */
struct aux_span {
	uint64_t stream_offset;
	uint64_t aux_offset;
	uint64_t size;
	uint64_t from_ns;
	uint64_t to_ns;
	uint32_t area;
	uint32_t flags;         /* of the AUX record that ended it */
	bool restart;           /* it does not continue the previous span */
	bool start_overwritten; /* perhaps in the middle of a record */
};

/* A copy of the bytes just before AUX_OFFSET. If they change, the hardware has lapped them. */
struct wrap_canary {
	uint8_t *bytes;
	uint64_t size;
	uint64_t aux_offset;
};

struct aux_state {
	const struct source *source;
	bool overwritten;     /* the areas are mapped read-only */
	bool timed;           /* sync points carry timestamps */
	bool copied;          /* an ETR or ETF, which may wrap before it copies its trace out */
	uint64_t wrap;        /* the offset at which an area wraps */
	uint64_t retained;    /* how many bytes behind the head are still valid */
	uint64_t sync_period; /* 0 if there are no sync points */

	struct aux_area *areas;
	size_t area_count;
	struct queue spans; /* the spans that are still valid, oldest first */
	struct wrap_canary canary;
	uint64_t written; /* the stream offset of the head */
	uint64_t saved;   /* the stream offset at which the last snapshot ended */
	uint64_t time_ns; /* of the newest span, or of the start */
	bool next_restarts;
	bool pinned; /* keep overwritten spans, to describe a copy that was made earlier */

	/* These three are reset by each snapshot. */
	bool loss_inexact;  /* more may have been lost than was counted */
	uint64_t sink_lost; /* bytes that a sink certainly lost before they reached the stream */
	uint64_t overcount; /* at most this much of the stream may really be padding */

	bool laps_inexact;
	uint64_t capacity; /* the most that one stop yields; below RETAINED for a small sink */
	bool overflowed;   /* the sink has wrapped */
};

/* Starts the accounting. Set the first block of fields and add the areas before calling it. */
void aux_state_start(struct aux_state *aux, uint64_t now_ns);
void aux_state_add_area(struct aux_state *aux, const uint8_t *bytes, int32_t cpu, int32_t tid);
void aux_state_free(struct aux_state *aux);

/*
 * Appends SIZE bytes to the stream. They are at AUX_OFFSET, which must not be behind the area's
 * head.
 */
void aux_state_add(struct aux_state *aux, size_t area, uint64_t aux_offset, uint64_t size,
		   uint32_t flags, uint64_t time_ns);

/* Clears PINNED, and drops the spans that were overwritten while it was set. */
void aux_state_unpin(struct aux_state *aux);

/*
 * Returns the stream offset of the oldest byte that is valid, or was valid when the state was
 * pinned.
 */
uint64_t aux_state_oldest(const struct aux_state *aux);

/*
 * Returns the oldest stream offset that is still valid once the hardware has reached AUX_OFFSET.
 * The buffer must have one area.
 */
uint64_t aux_state_oldest_at(const struct aux_state *aux, uint64_t aux_offset);

/*
 * Converts STREAM_OFFSET to an AUX offset in the only area. Returns the head if that byte is not
 * written yet.
 */
uint64_t aux_state_aux_offset(const struct aux_state *aux, uint64_t stream_offset);

/* Copies from an area, wrapping at its end. SIZE must not exceed WRAP. */
void aux_state_read(const struct aux_state *aux, size_t area, uint64_t aux_offset, void *out,
		    size_t size);

/* Returns the total loss, with its certainty, if DROPPED bytes of the stream cannot be saved. */
struct tally aux_state_lost(const struct aux_state *aux, uint64_t dropped);

/* Returns the number of laps, given that the hardware is UNPUBLISHED bytes past the head. */
struct tally aux_state_laps(const struct aux_state *aux, uint64_t unpublished);

#endif
