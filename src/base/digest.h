/* 128 bits that identify an extent's bytes: XXH128, as xxhsum prints it. */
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

/* Also writes the bytes to FD, so that the digest is that of the copy even if the original changes.
 */
bool digest_copy(const struct extent *extent, int fd, struct digest *digest, struct error *err);

#endif
