/*
 * Turning a perf.data's AUXTRACE records into streams. Once a buffer has wrapped, perf's snapshots
 * each hold all of it; the bytes that repeat the snapshot before are found and left out.
 */
#ifndef STORE_PERFDATA_PERF_TRACES_H
#define STORE_PERFDATA_PERF_TRACES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/map.h"
#include "store/perfdata/record_sorter.h"

/* Start with { .lanes = SORTER }. */
struct perf_traces {
	struct record_sorter *sorter;
	uint64_t repeated_bytes;
	bool overwritten; /* the buffers were in snapshot mode */
	bool raw;         /* CoreSight trace has no formatter's frames */
	size_t part_count;
	struct map streams;  /* by index */
	struct map troubles; /* struct loss_flags, by CPU or thread */
	struct aux_mark *marks;
	size_t mark_count;
};

/* Takes an AUXTRACE record's body, and its payload. */
bool perf_traces_add(struct perf_traces *traces, struct cursor body, const struct extent *payload,
		     struct error *err);

/* Takes note of an AUX or LOST record. Returns false if the chunks will stand in for it. */
bool perf_traces_note(struct perf_traces *traces, const struct record *record);

/* Adds the chunks to the snapshot, and what is known of losses to all of its buffers. */
bool perf_traces_finish(struct perf_traces *traces, struct error *err);
void perf_traces_free(struct perf_traces *traces);

#endif
