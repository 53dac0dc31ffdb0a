/* The summary of a snapshot that was read from a perf.data, which has none of its own. */
#ifndef STORE_PERFDATA_PERF_SUMMARY_H
#define STORE_PERFDATA_PERF_SUMMARY_H

#include <stdbool.h>

#include "base/extent.h"
#include "base/snapshot.h"

/*
 * Puts the source's event first and the buffers in order, and says what was recorded and how.
 * The recording's ID comes from FILE's bytes, so that two imports of it are known for the same.
 */
void perf_summarize(struct snapshot *snapshot, const struct extent *file, bool overwritten);

#endif
