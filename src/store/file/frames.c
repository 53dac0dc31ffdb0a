/* Locates, checks, decompresses and caches the data frames of a snapshot file. */
#include "store/file/frames.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "store/file/section.h"
#include "store/perfdata/bounds.h"

#define MAX_STORED_BYTES ZSTD_compressBound(MAX_FRAME_BYTES)

enum {
	CACHE_SLOTS = 32
};

struct frame_origin {
	struct origin origin;
	struct extent file;
	struct data_frames frames;
	char *name;
};

/* One cache serves all files, so that memory does not grow with their number. */
static struct {
	pthread_mutex_t lock;
	uint64_t clock;
	struct cached {
		const struct data_frame *frame;
		const struct frame_origin *owner;
		struct extent bytes;
		uint64_t used; /* the clock at its last use; 0 once it has been read to its end */
	} slots[CACHE_SLOTS];
} cache = { .lock = PTHREAD_MUTEX_INITIALIZER };

uint64_t frames_size(const struct data_frames *frames)
{
	const struct data_frame *last = frames->count ? &frames->items[frames->count - 1] : NULL;

	return last ? last->at + last->size : 0;
}

static bool add_frame(struct data_frames *frames, struct data_frame frame)
{
	if (frames->count == MAX_FRAMES || !frame.size || frame.size > MAX_FRAME_BYTES ||
	    !frame.stored_size || frame.stored_size > MAX_STORED_BYTES)
		return false;
	frame.at = frames_size(frames);
	*ARRAY_ADD(frames->items, frames->count) = frame;
	return true;
}

bool frames_from_index(const struct bytes *index, uint64_t start, struct data_frames *frames)
{
	struct cursor cursor = cursor_over(index->data, index->size);

	while (cursor.left) {
		struct data_frame frame = { .stored_at = start };

		frame.stored_size = cursor_u32(&cursor);
		frame.size = cursor_u32(&cursor);
		frame.checksum = cursor_u64(&cursor);
		if (cursor.failed || !add_frame(frames, frame))
			return false;
		start += frame.stored_size;
	}
	return true;
}

/* The caller frees the result. Returns NULL if STORED does not decompress to FRAME's size. */
static uint8_t *decompress(const uint8_t *stored, const struct data_frame *frame)
{
	uint8_t *plain = must_realloc(NULL, frame->size, 1);

	if (ZSTD_decompress(plain, frame->size, stored, frame->stored_size) == frame->size)
		return plain;
	free(plain);
	return NULL;
}

static bool can_decompress(const uint8_t *stored, const struct data_frame *frame)
{
	uint8_t *plain = decompress(stored, frame);
	bool can = plain;

	free(plain);
	return can;
}

static bool measure_frame(const uint8_t *stored, size_t room, struct data_frame *frame)
{
	size_t stored_size = ZSTD_findFrameCompressedSize(stored, room);
	uint64_t size = ZSTD_getFrameContentSize(stored, room);

	if (ZSTD_isError(stored_size) || size > MAX_FRAME_BYTES)
		return false;
	frame->stored_size = (uint32_t)stored_size;
	frame->size = (uint32_t)size;
	frame->checksum = section_checksum(stored, stored_size);
	return can_decompress(stored, frame);
}

void frames_from_search(const struct extent *file, uint64_t start, struct data_frames *frames)
{
	uint8_t *stored = must_realloc(NULL, min_u64(file->size, MAX_STORED_BYTES), 1);
	struct data_frame frame = { .stored_at = start };
	struct error ignored;

	for (; frame.stored_at < file->size; frame.stored_at += frame.stored_size) {
		size_t room = min_u64(file->size - frame.stored_at, MAX_STORED_BYTES);

		if (!extent_read(file, frame.stored_at, stored, room, &ignored) ||
		    !measure_frame(stored, room, &frame) || !add_frame(frames, frame))
			break;
	}
	free(stored);
}

size_t frames_find(const struct data_frames *frames, uint64_t at)
{
	size_t low = 0, high = frames->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (frames->items[middle].at + frames->items[middle].size > at)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static bool is_valid(const struct extent *file, const struct data_frame *frame, bool deep)
{
	struct error ignored;
	uint8_t *stored;
	bool valid;

	if (frame->stored_size > sub_sat(file->size, frame->stored_at))
		return false;
	stored = must_realloc(NULL, frame->stored_size, 1);
	valid = extent_read(file, frame->stored_at, stored, frame->stored_size, &ignored) &&
		section_checksum(stored, frame->stored_size) == frame->checksum &&
		(!deep || can_decompress(stored, frame));
	free(stored);
	return valid;
}

size_t frames_check(const struct extent *file, struct data_frames *frames, uint64_t shift,
		    bool deep)
{
	size_t lost = 0;

	for (size_t i = 0; i < frames->count; i++) {
		struct data_frame *frame = &frames->items[i];

		frame->lost = !is_valid(file, frame, deep);
		if (frame->lost && shift) {
			frame->stored_at += shift;
			frame->lost = !is_valid(file, frame, deep);
		}
		lost += frame->lost;
	}
	return lost;
}

static bool load_frame(const struct frame_origin *owner, const struct data_frame *frame,
		       struct extent *bytes, struct error *err)
{
	uint8_t *stored = must_realloc(NULL, frame->stored_size, 1);
	bool read = extent_read(&owner->file, frame->stored_at, stored, frame->stored_size, err);
	uint8_t *plain = read ? decompress(stored, frame) : NULL;

	free(stored);
	if (plain) {
		*bytes = extent_adopt(plain, frame->size);
	} else if (read) {
		error_set(err, "%s is damaged in the frame at byte %" PRIu64, owner->name,
			  frame->stored_at);
		error_set_remedy(err, "'auxtop export --format perf' saves what is intact");
	}
	return plain;
}

static struct extent cache_find(const struct data_frame *frame, bool finished)
{
	struct extent bytes = { 0 };

	pthread_mutex_lock(&cache.lock);
	for (struct cached *slot = cache.slots; slot < cache.slots + CACHE_SLOTS; slot++) {
		if (slot->frame == frame && !bytes.origin) {
			bytes = extent_slice(&slot->bytes, 0, frame->size);
			slot->used = finished ? 0 : ++cache.clock;
		}
	}
	pthread_mutex_unlock(&cache.lock);
	return bytes;
}

/*
 * A fully read frame is replaced before an empty slot is used, so a sequential read needs one slot.
 */
static uint64_t keep_priority(const struct cached *slot)
{
	return slot->frame ? 2 * slot->used : 1;
}

static void cache_add(const struct frame_origin *owner, const struct data_frame *frame,
		      const struct extent *bytes, bool finished)
{
	struct cached *victim = cache.slots;

	pthread_mutex_lock(&cache.lock);
	for (struct cached *slot = cache.slots; slot < cache.slots + CACHE_SLOTS; slot++)
		if (keep_priority(slot) < keep_priority(victim))
			victim = slot;
	extent_release(&victim->bytes);
	*victim = (struct cached){ frame, owner, extent_slice(bytes, 0, bytes->size),
				   finished ? 0 : ++cache.clock };
	pthread_mutex_unlock(&cache.lock);
}

static bool read_frames(struct origin *origin, uint64_t offset, void *out, size_t size,
			struct error *err)
{
	const struct frame_origin *owner = (struct frame_origin *)origin;
	size_t next = frames_find(&owner->frames, offset);

	for (size_t done = 0; done < size; next++) {
		const struct data_frame *frame = &owner->frames.items[next];
		size_t skip = offset + done - frame->at;
		size_t part = min_u64(size - done, frame->size - skip);
		bool finished = skip + part == frame->size;
		struct extent bytes = cache_find(frame, finished);

		if (!bytes.origin) {
			if (!load_frame(owner, frame, &bytes, err))
				return false;
			cache_add(owner, frame, &bytes, finished);
		}
		memcpy((uint8_t *)out + done, extent_memory(&bytes) + skip, part);
		extent_release(&bytes);
		done += part;
	}
	return true;
}

static void destroy_frames(struct origin *origin)
{
	struct frame_origin *owner = (struct frame_origin *)origin;

	pthread_mutex_lock(&cache.lock);
	for (struct cached *slot = cache.slots; slot < cache.slots + CACHE_SLOTS; slot++) {
		if (slot->owner == owner) {
			extent_release(&slot->bytes);
			*slot = (struct cached){ 0 };
		}
	}
	pthread_mutex_unlock(&cache.lock);
	extent_release(&owner->file);
	free(owner->frames.items);
	free(owner->name);
	free(owner);
}

struct extent frames_extent(const struct extent *file, const struct data_frames *frames,
			    const char *name)
{
	struct frame_origin *owner = must_alloc(1, sizeof(*owner));

	owner->origin.read = read_frames;
	owner->origin.destroy = destroy_frames;
	atomic_init(&owner->origin.references, 1);
	owner->file = extent_slice(file, 0, file->size);
	owner->frames.items = must_copy(frames->items, frames->count, sizeof(*frames->items));
	owner->frames.count = frames->count;
	owner->name = must_strdup(name);
	return (struct extent){ .origin = &owner->origin, .size = frames_size(frames) };
}
