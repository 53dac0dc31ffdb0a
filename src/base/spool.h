/* A nameless temporary file, in $TMPDIR or else /var/tmp, for what must not stay in memory. */
#ifndef BASE_SPOOL_H
#define BASE_SPOOL_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/extent.h"

/* Start with { 0 }. The file is made when it is first needed, and lasts as long as its extents. */
struct spool {
	struct extent all; /* release it when done */
	int fd;
};

/* Appends the bytes, which then are the last SIZE of SPOOL->all. */
bool spool_add(struct spool *spool, const void *bytes, size_t size, struct error *err);

/* Appends all that can be read from FD. */
bool spool_add_stream(struct spool *spool, int fd, struct error *err);

#endif
