/* Merges the data areas with a heap, in which the area with the oldest record is first. */
#include "capture/waits/wait_drain.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
	FREE_EVERY = 256,     /* records, so that the kernel can write while an area is read */
	LARGEST_SMALL = 2048, /* a record of the schedule, with a LOST record before it */
};

struct source_area {
	struct wait_area *area;
	struct wait_cpu *cpu;
	struct record record; /* the one at the area's tail */
	uint64_t id;
	struct bytes wrapped; /* a copy of it, if it wraps around the area's end */
	uint64_t freed;
	size_t count;
};

/* Reads the record at the tail. Returns false if there is none up to UNTIL_NS. */
static bool peek(struct source_area *source, uint64_t until_ns)
{
	struct wait_area *area = source->area;
	const struct event_pages *pages = &area->pages;
	uint64_t offset = area->tail & (pages->data_size - 1);
	struct sample_id sample_id;

	if (area->tail >= area->head)
		return false;
	if (!record_at(pages->data + offset, pages->data_size - offset, &source->record)) {
		size_t size = max_u64(source->record.size, RECORD_HEADER_SIZE);

		source->wrapped.size = 0;
		pages_read_data(pages, area->tail, bytes_extend(&source->wrapped, size), size);
		source->record.bytes = source->wrapped.data;
		source->record.size = (uint16_t)size;
	}
	record_sample_id(&source->record, SAMPLE_ID_FIELDS | PERF_SAMPLE_IP, &sample_id);
	source->id = sample_id.id;
	area->next_ns = sample_id.time;
	return sample_id.time <= until_ns;
}

static void sift_down(struct source_area **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		struct source_area *parent = heap[at];

		if (child + 1 < count &&
		    heap[child + 1]->area->next_ns < heap[child]->area->next_ns)
			child++;
		if (parent->area->next_ns <= heap[child]->area->next_ns)
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

/* __perf_output_begin() reports a loss only with the next record, which may never come. */
static void free_read_part(struct source_area *source)
{
	struct wait_area *area = source->area;
	uint64_t largest = area == &source->cpu->stacks ? UINT16_MAX / 2 : LARGEST_SMALL;

	pages_free_data(&area->pages, area->tail);
	area->was_full |= pages_data_head(&area->pages) - source->freed +
				  min_u64(largest, area->pages.data_size / 2) >
			  area->pages.data_size;
	source->freed = area->tail;
}

static void handle(struct wait_events *events, struct wait_tracker *tracker,
		   struct source_area *source)
{
	struct wait_area *area = source->area;
	uintptr_t event = (uintptr_t)map_get(&events->events, source->id);
	uint64_t lost = record_lost_count(&source->record);

	if (area == &source->cpu->stacks)
		stack_budget_charge(&source->cpu->of_target, max_u64(lost, 1), area->next_ns,
				    events->cpu_count);
	else if (!lost && event == WAIT_IRQ_WAKINGS + 1)
		stack_budget_charge(&source->cpu->of_interrupts, 1, area->next_ns,
				    events->cpu_count);
	else if (lost)
		wait_store_add_gap(
			&tracker->store,
			(struct wait_gap){ min_u64(area->last_ns, area->next_ns), area->next_ns });
	if (event)
		wait_tracker_handle(tracker, (enum wait_event)(event - 1), &source->record);
	area->last_ns = area->next_ns;
	area->tail += source->record.size;
	if (++source->count % FREE_EVERY == 0)
		free_read_part(source);
}

static void finish(struct wait_events *events, struct wait_tracker *tracker,
		   struct source_area *source, uint64_t until_ns)
{
	struct wait_area *area = source->area;

	free_read_part(source);
	if (area->was_full && area == &source->cpu->schedule &&
	    area->tail == pages_data_head(&area->pages))
		wait_store_add_gap(&tracker->store,
				   (struct wait_gap){ min_u64(area->last_ns, until_ns), until_ns });
	if (area->was_full && area == &source->cpu->stacks)
		events->lost_stacks_ns = until_ns;
	area->was_full = false;
	bytes_free(&source->wrapped);
}

size_t wait_events_drain(struct wait_events *events, struct wait_tracker *tracker,
			 uint64_t until_ns)
{
	struct source_area *sources = must_alloc(2 * events->cpu_count, sizeof(*sources));
	struct source_area **heap = must_alloc(2 * events->cpu_count, sizeof(void *));
	size_t source_count = 0, count = 0, records = 0;

	for (size_t i = 0; i < 2 * events->cpu_count; i++) {
		struct wait_cpu *cpu = &events->cpus[i / 2];
		struct wait_area *area = i % 2 ? &cpu->stacks : &cpu->schedule;
		struct source_area *source = &sources[source_count];

		if (area->fd < 0)
			continue;
		area->head = pages_data_head(&area->pages);
		*source = (struct source_area){ area, cpu, .freed = area->tail };
		source_count++;
		if (peek(source, until_ns))
			heap[count++] = source;
	}
	for (size_t i = count / 2; i--;)
		sift_down(heap, count, i);
	for (; count; records++) {
		handle(events, tracker, heap[0]);
		if (!peek(heap[0], until_ns))
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
	}
	for (size_t i = 0; i < source_count; i++)
		finish(events, tracker, &sources[i], until_ns);
	free(sources);
	free(heap);
	return records;
}
