/* Builds the summary of a snapshot that was read from a perf.data, which has no summary. */
#ifndef STORE_PERFDATA_PERF_SUMMARY_H
#define STORE_PERFDATA_PERF_SUMMARY_H

#include <stdbool.h>

#include "base/extent.h"
#include "base/snapshot.h"

/*
 * Moves the source's event to the front, sorts the buffers, and fills in the summary. The recording
 * ID is a digest of FILE's bytes, so importing the same file twice gives the same ID.
 */
void perf_summarize(struct snapshot *snapshot, const struct extent *file, bool overwritten);

#endif
