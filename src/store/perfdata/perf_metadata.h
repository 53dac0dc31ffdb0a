/* Reads a perf.data's description of its events, machine and binaries into a snapshot. */
#ifndef STORE_PERFDATA_PERF_METADATA_H
#define STORE_PERFDATA_PERF_METADATA_H

#include <stdbool.h>
#include <stddef.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/records.h"
#include "base/snapshot.h"

/* Start with { .snapshot = SNAPSHOT, .big_endian = ... }. */
struct perf_metadata {
	struct snapshot *snapshot;
	bool big_endian;
	bool indexed; /* an ID_INDEX record has mapped the event IDs to buffers */
	size_t id_count;
	struct event_finder finder; /* see perf_metadata_events */
	struct map objects;         /* the set of paths and build IDs seen so far */
};

/* Reads a number of SIZE bytes in the file's byte order. */
uint64_t perf_metadata_number(const struct perf_metadata *metadata, struct cursor *cursor,
			      size_t size);

/* A finder for the events known so far. */
const struct event_finder *perf_metadata_events(struct perf_metadata *metadata);

/* These fail only if the input exceeds a limit. They skip malformed input. */
bool perf_metadata_add_event(struct perf_metadata *metadata, struct cursor attr, struct cursor ids,
			     struct error *err);
bool perf_metadata_add_feature(struct perf_metadata *metadata, uint64_t feature,
			       struct cursor section, struct error *err);

/* Handles a perf tool record or an MMAP2 record, which must already be little-endian. */
bool perf_metadata_add_record(struct perf_metadata *metadata, const struct record *record,
			      struct error *err);

bool perf_metadata_want_feature(unsigned feature);

void perf_metadata_free(struct perf_metadata *metadata);

#endif
