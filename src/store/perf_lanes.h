/* Sorting a perf.data's kernel records into a snapshot's state and its streams of records. */
#ifndef STORE_PERF_LANES_H
#define STORE_PERF_LANES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/map.h"
#include "store/perf_facts.h"
#include "store/spool.h"

/* Start with { .facts = FACTS }. What does not fit in a few MiB goes to a temporary file. */
struct perf_lanes {
	struct perf_facts *facts;
	struct bytes state;
	struct map lanes;
	struct map buffers; /* by index: its place in the summary */
	size_t waiting;     /* bytes in the lanes' memory */
	struct spool spool;
};

bool perf_lanes_add(struct perf_lanes *lanes, const struct record *record, struct error *err);

/* Hands all that is left to the snapshot. */
bool perf_lanes_finish(struct perf_lanes *lanes, struct error *err);
void perf_lanes_free(struct perf_lanes *lanes);

/* Adds CHUNK to the snapshot, and to the account of the buffer LANE. Takes over its bytes. */
bool perf_lanes_add_chunk(struct perf_lanes *lanes, struct chunk chunk, struct error *err);

#endif
