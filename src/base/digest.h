/* The XXH128 checksum of an extent, in the form that xxhsum prints. */
#ifndef BASE_DIGEST_H
#define BASE_DIGEST_H

#include <stdbool.h>

#include "base/error.h"
#include "base/extent.h"

struct digest {
	char text[33];
};

/* Fails if the extent cannot be read. */
bool digest_of(const struct extent *extent, struct digest *digest, struct error *err);

/*
 * Also writes the bytes to FD, so that the digest matches the copy even if the original changes.
 * Fails if the extent cannot be read or FD cannot be written.
 */
bool digest_copy(const struct extent *extent, int fd, struct digest *digest, struct error *err);

#endif
