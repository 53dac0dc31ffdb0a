#include "capture/buffer/copy_buffer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "capture/system/kernel.h"

enum {
	/* Less than this part is copied out: a process may have only so many mappings. */
	MIN_SHARE = 32
};

struct pages {
	struct origin origin;
	uint64_t size;
};

bool copy_buffer_reserve(struct copy_buffer *copy_buffer, uint64_t size)
{
	void *bytes;

	if (size <= copy_buffer->size)
		return true;
	size = round_up(size, kernel_page_size());
	if (copy_buffer->size)
		bytes = mremap(copy_buffer->bytes, copy_buffer->size, size, MREMAP_MAYMOVE);
	else
		bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0);
	if (bytes == MAP_FAILED)
		return false;
	copy_buffer->bytes = bytes;
	copy_buffer->size = size;
	return true;
}

void copy_buffer_prefault(struct copy_buffer *copy_buffer, uint64_t size)
{
	for (uint64_t page = kernel_page_size(); copy_buffer->warm < size;
	     copy_buffer->warm += page)
		((volatile uint8_t *)copy_buffer->bytes)[copy_buffer->warm] = 0;
}

static void unmap_pages(struct origin *origin)
{
	munmap((void *)origin->memory, ((struct pages *)origin)->size);
	free(origin);
}

struct extent copy_buffer_detach(struct copy_buffer *copy_buffer, uint64_t size)
{
	uint64_t mapped = round_up(size, kernel_page_size());
	struct pages *pages;
	void *block;

	if (!size)
		return (struct extent){ 0 };
	block = size < copy_buffer->size / MIN_SHARE ? malloc(size) : NULL;
	if (block)
		return extent_adopt(memcpy(block, copy_buffer->bytes, size), size);
	pages = must_alloc(1, sizeof(*pages));
	origin_start_memory(&pages->origin, copy_buffer->bytes, unmap_pages);
	pages->size = mapped;
	*copy_buffer =
		(struct copy_buffer){ copy_buffer->bytes + mapped, copy_buffer->size - mapped,
				      sub_sat(copy_buffer->warm, mapped) };
	return (struct extent){ .origin = &pages->origin, .size = size };
}

void copy_buffer_free(struct copy_buffer *copy_buffer)
{
	if (copy_buffer->size)
		munmap(copy_buffer->bytes, copy_buffer->size);
	*copy_buffer = (struct copy_buffer){ 0 };
}
