/* Reads and sorts sequences of perf records, and finds their events. */
#include "base/records.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
	WINDOW_BYTES = 256 << 10,
};

const uint8_t *record_reader_peek(struct record_reader *reader, size_t size, struct error *err)
{
	uint64_t left = sub_sat(reader->from->size, reader->at);

	if (size > left || reader->failed)
		return NULL;
	if (extent_memory(reader->from))
		return extent_memory(reader->from) + reader->at;
	if (!reader->window)
		reader->window = must_realloc(NULL, min_u64(left, WINDOW_BYTES), 1);
	if (reader->at + size > reader->window_at + reader->window_size) {
		reader->window_at = reader->at;
		reader->window_size = min_u64(left, WINDOW_BYTES);
		reader->failed = !extent_read(reader->from, reader->at, reader->window,
					      reader->window_size, err);
	}
	return reader->failed ? NULL : reader->window + (reader->at - reader->window_at);
}

bool record_reader_next(struct record_reader *reader, struct record *record, struct error *err)
{
	const uint8_t *bytes = record_reader_peek(reader, RECORD_HEADER_SIZE, err);

	if (!bytes)
		return false;
	record_at(bytes, RECORD_HEADER_SIZE, record);
	bytes = record_reader_peek(reader, record->size, err);
	if (!bytes || !record_at(bytes, record->size, record))
		return false;
	reader->at += record->size;
	return true;
}

bool record_reader_end(struct record_reader *reader)
{
	free(reader->window);
	reader->window = NULL;
	reader->window_size = 0;
	return !reader->failed;
}

size_t records_whole(const uint8_t *bytes, size_t size)
{
	struct record record;
	size_t at = 0;

	while (record_at(bytes + at, size - at, &record))
		at += record.size;
	return at;
}

struct event_finder event_finder_of(const struct snapshot *snapshot)
{
	struct event_finder finder = { .snapshot = snapshot };

	for (size_t i = 0; i < snapshot->event_count; i++) {
		struct snapshot_event *event = &snapshot->events[i];

		for (size_t j = 0; j < event->id_count; j++) {
			map_put(&finder.ids, event->ids[j].id, &event->ids[j]);
			map_put(&finder.events, event->ids[j].id, event);
		}
	}
	return finder;
}

void event_finder_free(struct event_finder *finder)
{
	map_free(&finder->ids, NULL);
	map_free(&finder->events, NULL);
}

static uint64_t sample_id_fields(const struct snapshot_event *event, const struct record *record)
{
	const struct perf_event_attr *attr = &event->attr.attr;

	return record->type == PERF_RECORD_SAMPLE || attr->sample_id_all ? attr->sample_type : 0;
}

/* All events of a file have their ID at the same offset, so the first event's layout is used. */
const struct snapshot_event *event_finder_event(const struct event_finder *finder,
						const struct record *record)
{
	const struct snapshot_event *first = finder->snapshot->events;
	uint64_t fields = sample_id_fields(first, record);
	const struct snapshot_event *found = NULL;
	struct sample_id sample_id;

	if (fields & PERF_SAMPLE_IDENTIFIER)
		fields = PERF_SAMPLE_IDENTIFIER;
	if (finder->snapshot->event_count > 1 && record_sample_id(record, fields, &sample_id))
		found = map_get(&finder->events, sample_id.id);
	return found ? found : first;
}

uint64_t event_finder_fields(const struct event_finder *finder, const struct record *record)
{
	return sample_id_fields(event_finder_event(finder, record), record);
}

struct sample_id event_finder_sample_id(const struct event_finder *finder,
					const struct record *record)
{
	struct sample_id sample_id;

	if (!record_sample_id(record, event_finder_fields(finder, record), &sample_id))
		return (struct sample_id){ .pid = -1, .tid = -1, .cpu = -1 };
	return sample_id;
}

struct timed {
	uint64_t time;
	const uint8_t *bytes;
	size_t size;
};

static int compare_timed(const void *left, const void *right)
{
	const struct timed *a = left, *b = right;

	if (a->time != b->time)
		return compare_u64(a->time, b->time);
	return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

void records_sort(struct bytes *records, const struct event_finder *finder)
{
	struct bytes sorted = { 0 };
	struct timed *order = NULL;
	struct record record;
	size_t count = 0;

	FOR_EACH_RECORD (record, records)
		*ARRAY_ADD(order, count) =
			(struct timed){ event_finder_sample_id(finder, &record).time, record.bytes,
					record.size };
	if (count)
		qsort(order, count, sizeof(*order), compare_timed);
	for (size_t i = 0; i < count; i++)
		bytes_add(&sorted, order[i].bytes, order[i].size);
	free(order);
	bytes_free(records);
	*records = sorted;
}
