/*
 * An extent is a reference-counted range of bytes, in memory or in a file. A snapshot refers to its
 * bulk data through extents, so that a snapshot of any size can be written, merged and decoded in
 * bounded memory.
 */
#ifndef BASE_EXTENT_H
#define BASE_EXTENT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* The storage behind an extent. An implementation embeds this and sets REFERENCES to 1. */
struct origin {
	/* Reads exactly SIZE bytes. Several threads may call it at once. */
	bool (*read)(struct origin *origin, uint64_t offset, void *out, size_t size,
		     struct error *err);
	void (*destroy)(struct origin *origin);
	const uint8_t *memory; /* all of the bytes, if they are in memory; else NULL */
	atomic_uint references;
};

/* An extent holds one reference to its origin. { 0 } is an empty extent. */
struct extent {
	struct origin *origin;
	uint64_t offset;
	uint64_t size;
};

/* Initializes ORIGIN for an implementation whose bytes are all in MEMORY. */
void origin_start_memory(struct origin *origin, const void *memory,
			 void (*destroy)(struct origin *origin));

/* Takes ownership of BLOCK, which must come from malloc(). */
struct extent extent_adopt(void *block, size_t size);

/* Takes ownership of FD. Later reads fail if the file has shrunk below SIZE. */
struct extent extent_adopt_file(int fd, uint64_t size);

/* Returns a new reference to a part of EXTENT. The range is clamped to the size of EXTENT. */
struct extent extent_slice(const struct extent *extent, uint64_t offset, uint64_t size);

/* Fails if the range is not inside the extent, or if the origin cannot be read. */
bool extent_read(const struct extent *extent, uint64_t offset, void *out, size_t size,
		 struct error *err);

/* Returns the bytes if they are in memory, or else NULL. */
const uint8_t *extent_memory(const struct extent *extent);

/* Concatenates COUNT extents. Takes ownership of PARTS, which must come from malloc(). */
struct extent extent_join(struct extent *parts, size_t count);

/* Handles the next block of an extent. Returns false, with ERR set, to stop. */
typedef bool (*block_handler)(void *context, const void *bytes, size_t size, struct error *err);

/* Passes all of EXTENT to HANDLE, one block at a time. Fails if a read or HANDLE fails. */
bool extent_stream(const struct extent *extent, block_handler handle, void *context,
		   struct error *err);

void extent_release(struct extent *extent);

#endif
