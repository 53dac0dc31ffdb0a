/*
 * Converts the AUXTRACE records of a perf.data into streams. Once a buffer has wrapped, each of
 * perf's snapshots contains all of it, so the bytes that repeat the previous snapshot are dropped.
 */
#ifndef STORE_PERFDATA_PERF_TRACES_H
#define STORE_PERFDATA_PERF_TRACES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/map.h"
#include "store/perfdata/record_sorter.h"

/* Start with { .sorter = SORTER }. */
struct perf_traces {
	struct record_sorter *sorter;
	uint64_t repeated_bytes;
	bool overwritten; /* the buffers were in snapshot mode */
	bool raw;         /* the AUX records flag the trace as unformatted */
	size_t part_count;
	struct map streams; /* by index */
	struct map losses;  /* struct loss_flags, by CPU or thread */
	struct aux_mark *marks;
	size_t mark_count;
};

/* Adds an AUXTRACE record, given its body and its payload. Fails if a limit is exceeded. */
bool perf_traces_add(struct perf_traces *traces, struct cursor body, const struct extent *payload,
		     struct error *err);

/*
 * Accounts for an AUX or LOST record. Returns false if the caller should drop the record, because
 * the chunks will carry its information.
 */
bool perf_traces_account(struct perf_traces *traces, const struct record *record);

/* Adds the chunks to the snapshot, and the losses to its buffers. Fails if a limit is exceeded. */
bool perf_traces_finish(struct perf_traces *traces, struct error *err);
void perf_traces_free(struct perf_traces *traces);

#endif
