#include "store/ring/look_back.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"

/* The positions that a buffer held, and that the snapshots met so far lack: FLOOR up to NEXT. */
struct wanted {
	uint64_t size;
	uint64_t floor; /* UNKNOWN until a snapshot with bytes of this buffer is met */
	uint64_t next;
};

static uint64_t stream_key(const struct buffer_summary *buffer)
{
	return (uint64_t)buffer->generation << 32 | buffer->index;
}

/* Takes in one snapshot, going back in time. True if it has any of the wanted bytes. */
static bool meet(const struct map *streams, const struct summary_section *summary_section)
{
	bool needed = false;

	for (size_t i = 0; i < summary_section->summary.buffer_count; i++) {
		struct wanted *wanted =
			map_get(streams, stream_key(&summary_section->summary.buffers[i]));
		struct stream_range range = summary_section->ranges[i];

		if (!wanted || range.start >= range.end)
			continue;
		if (wanted->floor == UNKNOWN)
			wanted->floor = sub_sat(range.end, wanted->size);
		if (max_u64(range.start, wanted->floor) < min_u64(range.end, wanted->next)) {
			wanted->next = range.start;
			needed = true;
		}
	}
	return needed;
}

static bool same_recording(const struct summary *a, const struct summary *b)
{
	return a->recording && b->recording && strcmp(a->recording, b->recording) == 0;
}

uint64_t *look_back(const struct listing *listing, uint64_t id, size_t *count)
{
	const struct summary_section *summary_section = &listing_find(listing, id)->summary_section;
	const struct summary *pinned = &summary_section->summary;
	struct map streams = { 0 };
	uint64_t *ids = NULL, room = 0;

	*count = 0;
	if (pinned->whole || pinned->mode == MODE_SAMPLE)
		return NULL;
	for (size_t i = 0; i < pinned->buffer_count; i++) {
		const struct buffer_summary *buffer = &pinned->buffers[i];
		struct wanted wanted = { buffer->size == UNKNOWN ? 0 : buffer->size, UNKNOWN,
					 UNKNOWN };

		free(map_put(&streams, stream_key(buffer), must_copy(&wanted, 1, sizeof(wanted))));
		room += wanted.size;
	}
	meet(&streams, summary_section);
	for (size_t at = listing->count; room && at--;) {
		const struct listed *item = listing->items[at];

		if (item->id >= id || !same_recording(pinned, &item->summary_section.summary) ||
		    !meet(&streams, &item->summary_section))
			continue;
		*ARRAY_ADD(ids, *count) = item->id;
		room = sub_sat(room, summary_trace_bytes(&item->summary_section.summary));
	}
	map_free(&streams, free);
	return ids;
}
