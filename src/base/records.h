/* Iterates over the records in an extent, and finds the event that each one belongs to. */
#ifndef BASE_RECORDS_H
#define BASE_RECORDS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/extent.h"
#include "base/map.h"
#include "base/record.h"
#include "base/snapshot.h"

/* Initialize it with { .from = EXTENT }. It buffers only a window of the extent. */
struct record_reader {
	const struct extent *from;
	uint64_t at; /* the offset of the next record; the caller may advance it */
	bool failed; /* the extent could not be read */
	uint8_t *window;
	uint64_t window_at;
	size_t window_size;
};

/*
 * Returns the next SIZE bytes, at most 64 KiB, without consuming them. Returns NULL if fewer are
 * left or the read fails.
 */
const uint8_t *record_reader_peek(struct record_reader *reader, size_t size, struct error *err);

/*
 * Returns false if no complete record follows or the read fails. RECORD is valid until the next
 * call.
 */
bool record_reader_next(struct record_reader *reader, struct record *record, struct error *err);

/* Releases the window. Returns false if any read failed. */
bool record_reader_end(struct record_reader *reader);

/* Returns the total size of the complete records in the first SIZE bytes. */
size_t records_whole(const uint8_t *bytes, size_t size);

struct event_finder {
	const struct snapshot *snapshot;
	struct map ids; /* maps an ID to its struct event_id */
	struct map events;
};

/* The finder is valid as long as the snapshot's events do not change. */
struct event_finder event_finder_of(const struct snapshot *snapshot);
void event_finder_free(struct event_finder *finder);

/* Returns the event with the record's ID, or else the first event. There must be at least one. */
const struct snapshot_event *event_finder_event(const struct event_finder *finder,
						const struct record *record);

/* Returns the sample_type that describes RECORD's sample ID, or 0 if it has no sample ID. */
uint64_t event_finder_fields(const struct event_finder *finder, const struct record *record);

/* If the record is too short to have a sample ID, all fields of the result are marked missing. */
struct sample_id event_finder_sample_id(const struct event_finder *finder,
					const struct record *record);

/* Sorts complete records by time. Records with equal times keep their order. */
void records_sort(struct bytes *records, const struct event_finder *finder);

#endif
