/* Walking the records in an extent, and telling which event each belongs to. */
#ifndef BASE_RECORDS_H
#define BASE_RECORDS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/extent.h"
#include "base/map.h"
#include "base/record.h"
#include "base/snapshot.h"

/* Start with { .from = EXTENT }. It holds a window of the extent, never all of it. */
struct record_reader {
	const struct extent *from;
	uint64_t at; /* of the next record; the caller may move it forward */
	bool failed; /* the extent could not be read */
	uint8_t *window;
	uint64_t window_at;
	size_t window_size;
};

/* SIZE bytes at the reader's place, at most 64 KiB. NULL if they are not there, or on failure. */
const uint8_t *record_reader_peek(struct record_reader *reader, size_t size, struct error *err);

/* False where no whole record follows, or on failure. RECORD holds until the next call. */
bool record_reader_next(struct record_reader *reader, struct record *record, struct error *err);

/* Releases the window. False if the reader had failed. */
bool record_reader_end(struct record_reader *reader);

/* The records among the first SIZE of BYTES that are whole: how many bytes they take. */
size_t records_whole(const uint8_t *bytes, size_t size);

struct event_finder {
	const struct snapshot *snapshot;
	struct map ids; /* to the snapshot's event_id */
	struct map events;
};

/* Holds while the snapshot's events stay as they are. */
struct event_finder event_finder_of(const struct snapshot *snapshot);
void event_finder_free(struct event_finder *finder);

/* The event with the record's ID, or else the first. The snapshot must have one. */
const struct snapshot_event *event_finder_event(const struct event_finder *finder,
						const struct record *record);

/* The fields that stamp RECORD: 0 if there are none. */
uint64_t event_finder_fields(const struct event_finder *finder, const struct record *record);

/* A record that is too short for a stamp gets one that says nothing. */
struct sample_id event_finder_sample_id(const struct event_finder *finder,
					const struct record *record);

/* Puts whole records in order of time. Those of one time keep their order. */
void records_sort(struct bytes *records, const struct event_finder *finder);

#endif
