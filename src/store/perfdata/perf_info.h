/* The words of AUXTRACE_INFO, whose layout depends on the kind of trace. */
#ifndef STORE_PERFDATA_PERF_INFO_H
#define STORE_PERFDATA_PERF_INFO_H

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/snapshot.h"

/*
 * Adds the words to OUT in the form that perf 6.1 and later read, and that fits the way auxtop
 * writes trace. Fails if the snapshot's state cannot be read.
 */
bool perf_info_write(const struct snapshot *snapshot, struct bytes *out, struct error *err);

/* The event's config, with the bit that perf tests for CoreSight timestamps if the trace has any.
 */
uint64_t perf_info_config(const struct snapshot *snapshot, const struct snapshot_event *event);

/* Adds to NEWER's words the CoreSight trace units that only OLDER has, such as an offline CPU's. */
void perf_info_keep_units(struct snapshot *newer, const struct snapshot *older);

/* The type of the PMU that wrote the trace, or UNKNOWN. */
uint64_t perf_info_pmu_type(const struct snapshot *snapshot);

/* Whether the words say that the buffers were overwritten. Arm SPE's never do. */
bool perf_info_says_snapshot(const struct snapshot *snapshot);

#endif
