/* Writes the parts of a perf.data that describe the events and the machine. */
#ifndef STORE_PERFDATA_PERF_FEATURES_H
#define STORE_PERFDATA_PERF_FEATURES_H

#include <stddef.h>

#include "base/bytes.h"
#include "base/snapshot.h"

/* Returns the size with which all of the snapshot's event attributes are written. */
size_t perf_attr_size(const struct snapshot *snapshot);
void perf_attr_write(const struct snapshot *snapshot, const struct snapshot_event *event,
		     size_t size, struct bytes *out);

/* Appends the BUILD_ID section to OUT. PATHS are as in struct perf_aliases. */
void perf_build_ids_write(const struct snapshot *snapshot, char *const *paths, struct bytes *out);

/* Appends the section of any other feature to OUT, if the snapshot has data for it. */
void perf_feature_write(const struct snapshot *snapshot, unsigned feature, struct bytes *out);

#endif
