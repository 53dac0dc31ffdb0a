/* Checks every byte of a ring or of one file. */
#ifndef STORE_VERIFY_H
#define STORE_VERIFY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Set REPORT and CONTEXT, and zero the rest. */
struct verification {
	void (*report)(void *context, const char *path, const char *fault); /* raw text */
	void *context;
	uint64_t snapshots; /* files checked, damaged or not */
	uint64_t binaries;
	uint64_t damaged;
	uint64_t missing;  /* snapshots that pins protect, and needed binaries that were deleted */
	uint64_t not_kept; /* binaries that did not fit or could not be read; not an error */
};

/* Fails only if PATH cannot be opened, or is not a kind of input that auxtop reads. */
bool verify_path(const char *path, struct verification *verification, struct error *err);

#endif
