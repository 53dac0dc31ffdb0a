/* Synthetic snapshots for the store's tests. */
#ifndef SUPPORT_SPECIMEN_H
#define SUPPORT_SPECIMEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/snapshot.h"

enum {
	SPECIMEN_BUFFER_SIZE = 1 << 20,
	SPECIMEN_PID = 4121,
};

/* The next number of a seeded series, below BOUND. */
uint64_t draw(uint64_t *seed, uint64_t bound);

/* Returns nonzero pseudo-random bytes that depend only on IDX and the stream offset. */
struct extent stream_bytes(uint32_t idx, uint64_t stream_offset, size_t size);

/* Snapshot NUMBER of an Intel PT recording on BUFFERS CPUs, with threads but no chunk yet. */
struct snapshot *specimen(uint64_t number, uint32_t buffers);

/* Both return the chunk, which the caller may modify. */
struct chunk *specimen_add_trace(struct snapshot *snapshot, uint32_t idx, uint64_t stream_offset,
				 size_t size);
struct chunk *specimen_add_switches(struct snapshot *snapshot, uint32_t idx, uint64_t first,
				    size_t count);

/* Snapshot NUMBER of one buffer, with SIZE bytes that continue the previous snapshot. */
struct snapshot *specimen_next(uint64_t number, size_t size);

/* A binary with no build ID, whose contents are SIZE bytes of the stream SEED. */
struct snapshot_object *specimen_add_object(struct snapshot *snapshot, uint32_t seed, size_t size,
					    uint64_t uses);

/* These fail the test if they cannot. The caller frees the bytes. */
struct bytes bytes_of_extent(const struct extent *extent);
struct bytes bytes_of_file(const char *path);
struct bytes specimen_as_file(const struct snapshot *snapshot);
struct bytes specimen_as_perf_data(const struct snapshot *snapshot);
void put_file(const char *path, const void *bytes, size_t size);

/* A copy, in memory. */
struct extent extent_of(const void *bytes, size_t size);

void assert_extents_equal(const struct extent *a, const struct extent *b);

/* Every trace chunk must have the bytes for its idx and offset. Returns their total size. */
uint64_t assert_trace_is_true(const struct snapshot *snapshot);

#define assert_has(text, part)                                                                     \
	do {                                                                                       \
		if (!strstr(text, part))                                                           \
			fail_msg("no '%s' in '%s'", part, text);                                   \
	} while (0)

#endif
