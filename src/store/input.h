/* Identifies what kind of input a PATH argument is, and reads the kinds that perf writes. */
#ifndef STORE_INPUT_H
#define STORE_INPUT_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/extent.h"
#include "base/snapshot.h"
#include "store/perfdata/perf_import.h"

enum input_kind {
	INPUT_RING,
	INPUT_SNAPSHOT,
	INPUT_PERF,
	INPUT_PERF_FOLDER,
};

struct input {
	const char *path;
	const char *name; /* for messages */
	enum input_kind kind;
	struct extent file; /* empty for a ring; the caller releases it */
	uint64_t modified_ns;
};

/*
 * PATH may be "-" or a pipe. If it is none of the kinds above, the error says what it is instead.
 */
bool input_open(const char *path, struct input *input, struct error *err);

/*
 * Reads a perf.data or a perf directory, and attaches the binaries that this machine has. Fails as
 * perf_import does.
 */
struct snapshot *input_import(const struct input *input, struct import_report *report,
			      struct error *err);

#endif
