/*
 * The mappings of a perf event: control page, data area and AUX area. All memory barriers for them
 * are in this module.
 */
#ifndef CAPTURE_SYSTEM_EVENT_PAGES_H
#define CAPTURE_SYSTEM_EVENT_PAGES_H

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/record.h"

/* Start with { 0 }. */
struct event_pages {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	uint64_t data_size;
	const uint8_t *aux;
	uint64_t aux_size;
};

/*
 * SIZE is a power-of-two number of pages. OVERWRITTEN maps the area read-only, which makes the
 * kernel overwrite old data. Both return false with errno set on failure.
 */
bool pages_map_data(struct event_pages *pages, int fd, uint64_t size, bool overwritten);
bool pages_map_aux(struct event_pages *pages, int fd, uint64_t size, bool overwritten);
void pages_unmap(struct event_pages *pages);

/* Returns the bytes that the kernel counts against the limit on locked memory. */
uint64_t pages_locked(const struct event_pages *pages);

uint64_t pages_data_head(const struct event_pages *pages);
uint64_t pages_aux_head(const struct event_pages *pages);

/*
 * A read barrier. Call it after copying trace and before checking how far the producer has
 * advanced.
 */
void pages_end_reading(void);

/* Prefaults SIZE bytes of the AUX area from OFFSET; the kernel maps each page on first access. */
void pages_touch_aux(const struct event_pages *pages, uint64_t offset, uint64_t size);

/* Sets aux_tail, which lets the producer reuse everything before TAIL. */
void pages_free_aux(const struct event_pages *pages, uint64_t tail);

/* Sets data_tail, which lets the kernel reuse everything before TAIL. */
void pages_free_data(const struct event_pages *pages, uint64_t tail);

/* Copies from the data area at the unwrapped offset START, wrapping at its end as needed. */
void pages_read_data(const struct event_pages *pages, uint64_t start, void *out, uint64_t size);

/*
 * Appends all new records to OUT and releases their space. Returns a lower bound on the free space
 * that the kernel had meanwhile, so that callers can detect possible loss: __perf_output_begin()
 * writes PERF_RECORD_LOST only with the next record, which may never come.
 */
uint64_t pages_drain(const struct event_pages *pages, struct bytes *out);

/* Reads the parameters that convert hardware timestamps, under the control page's seqlock. */
struct time_conversion pages_conversion(const struct event_pages *pages);

#endif
