/* Writes a snapshot file, as described in auxtop-snapshot(5). */
#ifndef STORE_FILE_PACK_H
#define STORE_FILE_PACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/snapshot.h"
#include "store/file/summary_section.h"

struct pack_params {
	const struct snapshot *snapshot;
	uint64_t id;
	char **keys; /* as in struct layout */
	struct dso_ref *dso_refs;
	size_t dso_ref_count;
	int level; /* 1 to MAX_LEVEL */
	uint64_t max_bytes;
	bool hurry; /* as in struct ring_limits */
};

/*
 * Writes the file to FD, and its size to *SIZE. Fails as soon as the size exceeds MAX_BYTES, in
 * which case *SIZE exceeds it too. ERR->errnum is set only if FD could not be written.
 */
bool pack_snapshot(const struct pack_params *params, int fd, uint64_t *size, struct error *err);

#endif
