/* Sorts the kernel records of a perf.data into a snapshot's state and its record streams. */
#ifndef STORE_PERFDATA_RECORD_SORTER_H
#define STORE_PERFDATA_RECORD_SORTER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/map.h"
#include "base/spool.h"
#include "store/perfdata/perf_metadata.h"

/*
 * Start with { .metadata = METADATA }. Records beyond a few MiB go to a temporary file. The calls
 * fail if a limit is exceeded or if that file cannot be written.
 */
struct record_sorter {
	struct perf_metadata *metadata;
	struct bytes state;
	struct map streams; /* by chunk kind and idx */
	struct map buffers; /* by idx: the buffer's index in the summary */
	size_t waiting;     /* bytes of records that are still in memory */
	struct spool spool;
};

bool record_sorter_add(struct record_sorter *sorter, const struct record *record,
		       struct error *err);

/* Moves all remaining records to the snapshot. */
bool record_sorter_finish(struct record_sorter *sorter, struct error *err);
void record_sorter_free(struct record_sorter *sorter);

/* Adds CHUNK to the snapshot and to its buffer's byte count. Takes ownership of its bytes. */
bool record_sorter_add_chunk(struct record_sorter *sorter, struct chunk chunk, struct error *err);

#endif
