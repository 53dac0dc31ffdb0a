/* A fake store/ring/listing.h, backed by an array. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "screen/stand_in.h"
#include "store/ring/changes.h"
#include "store/ring/listing.h"
#include "store/ring/ring.h"

enum {
	MAX_SAVED = 2048
};

struct saved {
	struct listed listed;
	struct buffer_summary buffer;
	struct stream_range range;
	char trigger[16];
	char note[MAX_NOTE_BYTES + 1];
	bool removed;
};

/*
 * The screen's thread only appends. Other changes come from the catalog thread, or before it runs.
 */
static struct saved ring[MAX_SAVED];
static _Atomic size_t saved_count;
static _Atomic uint64_t changes;

uint64_t stand_in_save(const char *trigger, const char *detail, uint64_t bytes, struct tally lost)
{
	uint64_t id = saved_count + 1;
	struct saved *saved = &ring[id - 1];

	if (id == MAX_SAVED)
		return id;
	text_copy(saved->trigger, sizeof(saved->trigger), trigger);
	saved->buffer = (struct buffer_summary){ .bytes = bytes, .lost = lost, .to_ns = bytes * 3 };
	saved->listed =
		(struct listed){ .id = id, .file_bytes = bytes * 2 / 7, .has_summary = true };
	saved->listed.summary_section.summary = (struct summary){
		.wall_ns = START_WALL_NS + id * 14243 * NS_PER_MS,
		.trigger = saved->trigger,
		.detail = (char *)detail,
		.event = "intel_pt//u",
		.target = "pid 4121 gateway",
		.call_ns = strcmp(trigger, "slow") == 0 ? 2400 * NS_PER_US : UNKNOWN,
		.pause_ns = (40 + id) * NS_PER_US,
		.buffers = &saved->buffer,
		.buffer_count = 1,
	};
	saved->listed.summary_section.ranges = &saved->range;
	text_format(saved->listed.file, sizeof(saved->listed.file), "%08d.data.zst", (int)id);
	saved_count++;
	changes++;
	return id;
}

void stand_in_mark(uint64_t id, bool pinned, const char *note, const char *damage)
{
	struct saved *saved = &ring[id - 1];

	text_copy(saved->note, sizeof(saved->note), note ? note : "");
	saved->listed.note = saved->note;
	saved->listed.pinned = pinned;
	saved->listed.damage = (char *)damage;
	saved->listed.has_summary = !damage;
	changes++;
}

struct listing *listing_open(const char *path, struct error *err)
{
	struct listing *listing = must_alloc(1, sizeof(*listing));

	(void)path;
	(void)err;
	listing->items = must_alloc(MAX_SAVED, sizeof(struct listed *));
	return listing;
}

void listing_close(struct listing *listing)
{
	free(listing->items);
	free(listing);
}

bool listing_refresh(struct listing *listing, struct error *err)
{
	(void)err;
	while (file_exists("slow-disk"))
		poll(NULL, 0, 10);
	listing->version = changes;
	listing->count = 0;
	for (size_t i = 0; i < saved_count; i++) {
		if (!ring[i].removed)
			listing->items[listing->count++] = &ring[i].listed;
	}
	return true;
}

const struct listed *listing_find(const struct listing *listing, uint64_t id)
{
	(void)listing;
	return ring[id - 1].removed ? NULL : &ring[id - 1].listed;
}

bool listing_pin(struct listing *listing, const uint64_t *ids, size_t count, bool pinned,
		 struct error *err)
{
	for (size_t i = 0; i < count; i++)
		ring[ids[i] - 1].listed.pinned = pinned;
	changes++;
	return listing_refresh(listing, err);
}

bool listing_note(struct listing *listing, uint64_t id, const char *note, struct error *err)
{
	const struct listed *listed = &ring[id - 1].listed;

	stand_in_mark(id, listed->pinned, note, listed->damage);
	return listing_refresh(listing, err);
}

bool listing_remove(struct listing *listing, const uint64_t *ids, size_t count, struct error *err)
{
	for (size_t i = 0; i < count; i++)
		ring[ids[i] - 1].removed = true;
	changes++;
	return listing_refresh(listing, err);
}

/* The real one would bring the real listing into the link. */
bool ring_owns_path(const char *path)
{
	(void)path;
	return false;
}
