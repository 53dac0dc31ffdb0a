/* Reading a perf.data: file or pipe format, compressed or not, of either byte order. */
#ifndef STORE_PERFDATA_PERF_IMPORT_H
#define STORE_PERFDATA_PERF_IMPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/extent.h"
#include "base/snapshot.h"

struct import_report {
	uint64_t repeated_bytes; /* of trace, left out because the file had them twice */
	char flaw[256];          /* why a part of the file could not be read; or empty */
};

bool perf_marks_file(const struct extent *file);

/*
 * MORE are the further files of records in a perf directory. The snapshot's trace stays in FILE.
 * Fails if the header or the events cannot be read, or a limit is broken; no error names the file.
 */
struct snapshot *perf_import(const struct extent *file, const struct extent *more,
			     size_t more_count, struct import_report *report, struct error *err);

#endif
