/* Keeps records contiguous in a growing array, and compacts it as old ones are dropped. */
#include "capture/buffer/history.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"

static const uint8_t *bytes_at(const struct history *history, uint64_t stream_offset)
{
	return history->store.data + history->store.size - (history->written - stream_offset);
}

void history_add(struct history *history, const struct record *record)
{
	uint64_t held = history->written - history->oldest;

	if (history->store.size - held > history->capacity / 2) {
		memmove(history->store.data, bytes_at(history, history->oldest), held);
		history->store.size = held;
	}
	bytes_add(&history->store, record->bytes, record->size);
	history->written += record->size;
}

bool history_overflow(struct history *history, struct record *dropped)
{
	if (history->written - history->oldest <= history->capacity ||
	    !history_at(history, history->oldest, dropped))
		return false;
	history->oldest += dropped->size;
	return true;
}

bool history_at(const struct history *history, uint64_t stream_offset, struct record *record)
{
	return stream_offset < history->written &&
	       record_at(bytes_at(history, stream_offset), history->written - stream_offset,
			 record);
}

bool history_copy(const struct history *history, uint64_t stream_offset, struct extent *copy,
		  struct error *err)
{
	uint64_t size = history->written - stream_offset;
	void *block;

	*copy = (struct extent){ 0 };
	if (!size)
		return true;
	block = malloc(size);
	if (!block)
		return fail_errno(err, ENOMEM, "cannot copy %s of records", format_size(size).text);
	memcpy(block, bytes_at(history, stream_offset), size);
	*copy = extent_adopt(block, size);
	return true;
}

void history_free(struct history *history)
{
	bytes_free(&history->store);
}
