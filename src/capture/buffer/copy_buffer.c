/* An anonymous mapping whose first pages can be handed to a snapshot without a further copy. */
#include "capture/buffer/copy_buffer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "capture/system/kernel.h"

enum {
	/*
	 * Less than 1/32 of the buffer is copied to the heap instead, because vm.max_map_count
	 * limits the number of mappings.
	 */
	MIN_SHARE = 32
};

struct pages {
	struct origin origin;
	uint64_t size;
};

bool copy_buffer_reserve(struct copy_buffer *copy, uint64_t size)
{
	void *bytes;

	if (size <= copy->size)
		return true;
	size = round_up(size, kernel_page_size());
	if (copy->size)
		bytes = mremap(copy->bytes, copy->size, size, MREMAP_MAYMOVE);
	else
		bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0);
	if (bytes == MAP_FAILED)
		return false;
	copy->bytes = bytes;
	copy->size = size;
	return true;
}

void copy_buffer_prefault(struct copy_buffer *copy, uint64_t size)
{
	for (uint64_t page = kernel_page_size(); copy->faulted < size; copy->faulted += page)
		((volatile uint8_t *)copy->bytes)[copy->faulted] = 0;
}

static void unmap_pages(struct origin *origin)
{
	munmap((void *)origin->memory, ((struct pages *)origin)->size);
	free(origin);
}

struct extent copy_buffer_detach(struct copy_buffer *copy, uint64_t size)
{
	uint64_t mapped = round_up(size, kernel_page_size());
	struct pages *pages;
	void *block;

	if (!size)
		return (struct extent){ 0 };
	block = size < copy->size / MIN_SHARE ? malloc(size) : NULL;
	if (block)
		return extent_adopt(memcpy(block, copy->bytes, size), size);
	pages = must_alloc(1, sizeof(*pages));
	origin_start_memory(&pages->origin, copy->bytes, unmap_pages);
	pages->size = mapped;
	*copy = (struct copy_buffer){ copy->bytes + mapped, copy->size - mapped,
				      sub_sat(copy->faulted, mapped) };
	return (struct extent){ .origin = &pages->origin, .size = size };
}

void copy_buffer_free(struct copy_buffer *copy)
{
	if (copy->size)
		munmap(copy->bytes, copy->size);
	*copy = (struct copy_buffer){ 0 };
}
