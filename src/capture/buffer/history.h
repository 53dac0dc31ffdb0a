/*
 * Keeps the newest records of a stream, up to a number of bytes. Stream offsets count its bytes
 * from 0.
 */
#ifndef CAPTURE_BUFFER_HISTORY_H
#define CAPTURE_BUFFER_HISTORY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/extent.h"
#include "base/record.h"

/* Start with { .capacity = ... }. */
struct history {
	uint64_t capacity;
	uint64_t oldest;
	uint64_t written;
	struct bytes store; /* ends at WRITTEN, and may begin before OLDEST */
};

/* Adds a record. Afterwards, call history_overflow until it returns false. */
void history_add(struct history *history, const struct record *record);

/*
 * If the history exceeds its capacity, drops the oldest record and returns true. DROPPED is valid
 * until the next history_add.
 */
bool history_overflow(struct history *history, struct record *dropped);

/*
 * Reads the record at STREAM_OFFSET, which must be OLDEST or the end of another record. Returns
 * false at the end of the history.
 */
bool history_at(const struct history *history, uint64_t stream_offset, struct record *record);

/* Copies the records from STREAM_OFFSET on. Fails if memory is short. */
bool history_copy(const struct history *history, uint64_t stream_offset, struct extent *copy,
		  struct error *err);

void history_free(struct history *history);

#endif
