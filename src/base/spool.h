/*
 * An unlinked temporary file, in $TMPDIR or else /var/tmp, for data that must not stay in memory.
 */
#ifndef BASE_SPOOL_H
#define BASE_SPOOL_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/extent.h"

/*
 * Initialize it with { 0 }. The file is created on first use, and exists until its last extent is
 * released.
 */
struct spool {
	struct extent all; /* release it when done */
	int fd;
};

/* Appends the bytes to the end of SPOOL->all. Fails if the file cannot be created or written. */
bool spool_add(struct spool *spool, const void *bytes, size_t size, struct error *err);

/* Appends everything that can be read from FD. Also fails on a read error. */
bool spool_add_stream(struct spool *spool, int fd, struct error *err);

#endif
