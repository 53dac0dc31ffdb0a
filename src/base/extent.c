/* Extents backed by memory, by a file descriptor, or by other extents. */
#include "base/extent.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"

enum {
	BLOCK_BYTES = 256 << 10
};

static bool read_memory(struct origin *origin, uint64_t offset, void *out, size_t size,
			struct error *err)
{
	(void)err;
	memcpy(out, origin->memory + offset, size);
	return true;
}

static void destroy_memory(struct origin *origin)
{
	free((void *)origin->memory);
	free(origin);
}

void origin_start_memory(struct origin *origin, const void *memory,
			 void (*destroy)(struct origin *origin))
{
	*origin = (struct origin){ read_memory, destroy, memory, .references = 1 };
}

struct extent extent_adopt(void *block, size_t size)
{
	struct origin *origin = must_alloc(1, sizeof(*origin));

	origin_start_memory(origin, block, destroy_memory);
	return (struct extent){ .origin = origin, .size = size };
}

struct file_origin {
	struct origin origin;
	int fd;
};

static bool read_file(struct origin *origin, uint64_t offset, void *out, size_t size,
		      struct error *err)
{
	return file_read_at(((struct file_origin *)origin)->fd, offset, out, size) ||
	       fail_errno(err, errno, "cannot read the file");
}

static void destroy_file(struct origin *origin)
{
	file_close(&((struct file_origin *)origin)->fd);
	free(origin);
}

struct extent extent_adopt_file(int fd, uint64_t size)
{
	struct file_origin *file = must_alloc(1, sizeof(*file));

	file->origin = (struct origin){ read_file, destroy_file, .references = 1 };
	file->fd = fd;
	return (struct extent){ .origin = &file->origin, .size = size };
}

struct extent extent_slice(const struct extent *extent, uint64_t offset, uint64_t size)
{
	offset = min_u64(offset, extent->size);
	if (extent->origin)
		atomic_fetch_add(&extent->origin->references, 1);
	return (struct extent){ extent->origin, extent->offset + offset,
				min_u64(size, extent->size - offset) };
}

bool extent_read(const struct extent *extent, uint64_t offset, void *out, size_t size,
		 struct error *err)
{
	if (offset > extent->size || size > extent->size - offset)
		return fail(err, "the data ends too early");
	return !size ||
	       extent->origin->read(extent->origin, extent->offset + offset, out, size, err);
}

const uint8_t *extent_memory(const struct extent *extent)
{
	if (!extent->origin || !extent->origin->memory)
		return NULL;
	return extent->origin->memory + extent->offset;
}

void extent_release(struct extent *extent)
{
	struct origin *origin = extent->origin;

	if (origin && atomic_fetch_sub(&origin->references, 1) == 1)
		origin->destroy(origin);
	*extent = (struct extent){ 0 };
}

struct joined {
	struct origin origin;
	struct extent *parts;
	uint64_t *ends;
	size_t count;
};

static bool read_joined(struct origin *origin, uint64_t offset, void *out, size_t size,
			struct error *err)
{
	const struct joined *joined = (struct joined *)origin;
	size_t at = 0;

	for (size_t step = power_of_two_above(joined->count); step; step /= 2)
		if (at + step < joined->count && joined->ends[at + step - 1] <= offset)
			at += step;
	for (size_t done = 0; done < size; at++) {
		const struct extent *part = &joined->parts[at];
		uint64_t left = joined->ends[at] - (offset + done);
		size_t share = min_u64(size - done, left);

		if (!extent_read(part, part->size - left, (uint8_t *)out + done, share, err))
			return false;
		done += share;
	}
	return true;
}

static void destroy_joined(struct origin *origin)
{
	struct joined *joined = (struct joined *)origin;

	for (size_t i = 0; i < joined->count; i++)
		extent_release(&joined->parts[i]);
	free(joined->parts);
	free(joined->ends);
	free(joined);
}

struct extent extent_join(struct extent *parts, size_t count)
{
	struct joined *joined = must_alloc(1, sizeof(*joined));
	uint64_t size = 0;

	joined->origin = (struct origin){ read_joined, destroy_joined, .references = 1 };
	joined->parts = parts;
	joined->ends = must_alloc(count, sizeof(*joined->ends));
	joined->count = count;
	for (size_t i = 0; i < count; i++)
		joined->ends[i] = size += parts[i].size;
	return (struct extent){ .origin = &joined->origin, .size = size };
}

bool extent_stream(const struct extent *extent, block_handler handle, void *context,
		   struct error *err)
{
	bool good = true;
	uint8_t *block;

	if (extent_memory(extent))
		return handle(context, extent_memory(extent), extent->size, err);
	block = must_realloc(NULL, min_u64(extent->size, BLOCK_BYTES), 1);
	for (uint64_t at = 0; good && at < extent->size; at += BLOCK_BYTES) {
		size_t size = min_u64(extent->size - at, BLOCK_BYTES);

		good = extent_read(extent, at, block, size, err) &&
		       handle(context, block, size, err);
	}
	free(block);
	return good;
}
