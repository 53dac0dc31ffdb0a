/* Sorting a perf.data's kernel records into a snapshot's state and its streams of records. */
#ifndef STORE_PERFDATA_RECORD_SORTER_H
#define STORE_PERFDATA_RECORD_SORTER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/map.h"
#include "base/spool.h"
#include "store/perfdata/perf_metadata.h"

/* Start with { .facts = METADATA }. What does not fit in a few MiB goes to a temporary file. */
struct record_sorter {
	struct perf_metadata *metadata;
	struct bytes state;
	struct map sorter;
	struct map buffers; /* by index: its place in the summary */
	size_t waiting;     /* bytes in the lanes' memory */
	struct spool spool;
};

bool record_sorter_add(struct record_sorter *sorter, const struct record *record,
		       struct error *err);

/* Hands all that is left to the snapshot. */
bool record_sorter_finish(struct record_sorter *sorter, struct error *err);
void record_sorter_free(struct record_sorter *sorter);

/* Adds CHUNK to the snapshot, and to the account of the buffer IDX. Takes over its bytes. */
bool record_sorter_add_chunk(struct record_sorter *sorter, struct chunk chunk, struct error *err);

#endif
