#include "capture/system/event_pages.h"

#include <string.h>

#include "base/numbers.h"
#include "capture/system/kernel.h"

bool pages_map_data(struct event_pages *pages, int fd, uint64_t size, bool overwritten)
{
	pages->control = kernel_map(fd, 0, kernel_page_size() + size, !overwritten);
	if (!pages->control)
		return false;
	pages->data = (const uint8_t *)pages->control + kernel_page_size();
	pages->data_size = size;
	return true;
}

bool pages_map_aux(struct event_pages *pages, int fd, uint64_t size, bool overwritten)
{
	pages->control->aux_offset = kernel_page_size() + pages->data_size;
	pages->control->aux_size = size;
	pages->aux = kernel_map(fd, pages->control->aux_offset, size, !overwritten);
	pages->aux_size = pages->aux ? size : 0;
	return pages->aux != NULL;
}

void pages_unmap(struct event_pages *pages)
{
	kernel_unmap((void *)pages->aux, pages->aux_size);
	kernel_unmap(pages->control, kernel_page_size() + pages->data_size);
	*pages = (struct event_pages){ 0 };
}

uint64_t pages_locked(const struct event_pages *pages)
{
	return pages->control ? kernel_page_size() + pages->data_size + pages->aux_size : 0;
}

uint64_t pages_data_head(const struct event_pages *pages)
{
	return __atomic_load_n(&pages->control->data_head, __ATOMIC_ACQUIRE);
}

uint64_t pages_aux_head(const struct event_pages *pages)
{
	return __atomic_load_n(&pages->control->aux_head, __ATOMIC_ACQUIRE);
}

void pages_end_reading(void)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
}

void pages_touch_aux(const struct event_pages *pages, uint64_t offset, uint64_t size)
{
	uint64_t end = min_u64(offset + size, pages->aux_size);

	for (uint64_t page = kernel_page_size(); offset < end; offset += page)
		(void)((const volatile uint8_t *)pages->aux)[offset];
}

void pages_free_aux(const struct event_pages *pages, uint64_t tail)
{
	__atomic_store_n(&pages->control->aux_tail, tail, __ATOMIC_SEQ_CST);
}

void pages_free_data(const struct event_pages *pages, uint64_t tail)
{
	__atomic_store_n(&pages->control->data_tail, tail, __ATOMIC_SEQ_CST);
}

void pages_read_data(const struct event_pages *pages, uint64_t start, void *out, uint64_t size)
{
	uint64_t offset = start & (pages->data_size - 1);
	uint64_t first = min_u64(size, pages->data_size - offset);

	memcpy(out, pages->data + offset, first);
	memcpy((uint8_t *)out + first, pages->data, size - first);
	pages_end_reading();
}

uint64_t pages_drain(const struct event_pages *pages, struct bytes *out)
{
	uint64_t head = pages_data_head(pages), tail = pages->control->data_tail;

	if (head == tail)
		return pages->data_size;
	pages_read_data(pages, tail, bytes_extend(out, head - tail), head - tail);
	pages_free_data(pages, head);
	return sub_sat(pages->data_size, pages_data_head(pages) - tail);
}

struct time_conversion pages_conversion(const struct event_pages *pages)
{
	const volatile struct perf_event_mmap_page *page = pages->control;
	struct time_conversion conversion;
	uint32_t version;

	do {
		version = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		conversion = (struct time_conversion){
			.shift = page->time_shift,
			.mult = page->time_mult,
			.zero = page->time_zero,
			.cycles = page->time_cycles,
			.mask = page->time_mask,
			.has_zero = page->cap_user_time_zero,
			.is_short = page->cap_user_time_short,
		};
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (page->lock != version || (version & 1));
	return conversion;
}
