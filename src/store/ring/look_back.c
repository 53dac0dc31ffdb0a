/* Computes which earlier snapshots a pin must protect. */
#include "store/ring/look_back.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/memory.h"

/*
 * The stream offsets from FLOOR up to NEXT were in the buffer, but in no snapshot visited so far.
 */
struct wanted {
	uint64_t size;
	uint64_t floor; /* UNKNOWN until a snapshot has bytes of this buffer */
	uint64_t next;
};

static uint64_t stream_key(const struct buffer_summary *buffer)
{
	return (uint64_t)buffer->generation << 32 | buffer->index;
}

/* Visits one snapshot, going back in time. Returns true if it has any of the wanted bytes. */
static bool visit(const struct map *streams, const struct summary_section *section)
{
	bool needed = false;

	for (size_t i = 0; i < section->summary.buffer_count; i++) {
		struct wanted *wanted = map_get(streams, stream_key(&section->summary.buffers[i]));
		struct stream_range range = section->ranges[i];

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

uint64_t *look_back(const struct listing *listing, uint64_t id, size_t *count)
{
	const struct summary_section *section = &listing_find(listing, id)->summary_section;
	const struct summary *pinned = &section->summary;
	struct map streams = { 0 };
	uint64_t *ids = NULL, room = 0;

	*count = 0;
	if (!pinned->recording || pinned->whole || pinned->mode == MODE_SAMPLE)
		return NULL;
	for (size_t i = 0; i < pinned->buffer_count; i++) {
		const struct buffer_summary *buffer = &pinned->buffers[i];
		struct wanted wanted = { buffer->size == UNKNOWN ? 0 : buffer->size, UNKNOWN,
					 UNKNOWN };

		free(map_put(&streams, stream_key(buffer), must_copy(&wanted, 1, sizeof(wanted))));
		room += wanted.size;
	}
	visit(&streams, section);
	for (size_t at = listing->count; room && at--;) {
		const struct listed *item = listing->items[at];
		const char *recording = item->summary_section.summary.recording;

		if (item->id >= id || !recording || strcmp(recording, pinned->recording) != 0 ||
		    !visit(&streams, &item->summary_section))
			continue;
		*ARRAY_ADD(ids, *count) = item->id;
		room = sub_sat(room, summary_trace_bytes(&item->summary_section.summary));
	}
	map_free(&streams, free);
	return ids;
}
