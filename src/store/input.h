/* What a user names as a PATH: finding out what it is, and reading the forms that are perf's. */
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

/* PATH may be "-" or a pipe. Fails, saying what the file is, if it is none of the kinds. */
bool input_open(const char *path, struct input *input, struct error *err);

/* Reads either of perf's kinds, with those of its binaries that this machine has. */
struct snapshot *input_import(const struct input *input, struct import_report *report,
			      struct error *err);

#endif
