/* Reads a perf.data in file or pipe format, compressed or not, of either byte order. */
#ifndef STORE_PERFDATA_PERF_IMPORT_H
#define STORE_PERFDATA_PERF_IMPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/extent.h"
#include "base/snapshot.h"

struct import_report {
	uint64_t repeated_bytes; /* trace bytes that were dropped because the file had them twice */
	char warning[256];       /* why part of the file could not be read, or empty */
};

bool perf_has_magic(const struct extent *file);

/*
 * MORE are the additional record files of a perf directory. The snapshot's trace extents refer to
 * FILE. Fails if the header or the events cannot be read, or if a limit in bounds.h is exceeded.
 * Errors do not include the file's name.
 */
struct snapshot *perf_import(const struct extent *file, const struct extent *more,
			     size_t more_count, struct import_report *report, struct error *err);

#endif
