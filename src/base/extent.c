#include "base/extent.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/numbers.h"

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

struct extent extent_adopt(void *block, size_t size)
{
	struct origin *origin = must_alloc(1, sizeof(*origin));

	origin->read = read_memory;
	origin->destroy = destroy_memory;
	origin->memory = block;
	atomic_init(&origin->references, 1);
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

	file->origin.read = read_file;
	file->origin.destroy = destroy_file;
	file->fd = fd;
	atomic_init(&file->origin.references, 1);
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

void origin_release(struct origin *origin)
{
	if (origin && atomic_fetch_sub(&origin->references, 1) == 1)
		origin->destroy(origin);
}

void extent_release(struct extent *extent)
{
	origin_release(extent->origin);
	*extent = (struct extent){ 0 };
}
