/* Encodes and decodes numbers, strings, groups and lists. */
#include "store/file/codec.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "store/perfdata/bounds.h"

/* LEB128 of the value plus one, so that "unknown" and -1 take a single byte. */
static uint64_t code_number(struct codec *codec, uint64_t value)
{
	uint64_t rest = value + 1;

	if (codec->out) {
		for (; rest >= 0x80; rest >>= 7)
			*bytes_extend(codec->out, 1) = (uint8_t)(rest | 0x80);
		*bytes_extend(codec->out, 1) = (uint8_t)rest;
		return value;
	}
	rest = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(&codec->in);

		rest |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return codec->in.failed ? 0 : rest - 1;
	}
	codec->in.failed = true;
	return 0;
}

static uint64_t code_bounded(struct codec *codec, uint64_t value, uint64_t max)
{
	value = code_number(codec, value);
	codec->in.failed |= value > max;
	return codec->in.failed ? 0 : value;
}

void code_u64(struct codec *codec, uint64_t *value)
{
	uint64_t coded = code_number(codec, *value);

	if (!codec->out)
		*value = coded;
}

void code_choice(struct codec *codec, unsigned *value, unsigned last)
{
	unsigned coded = (unsigned)code_bounded(codec, *value, last);

	if (!codec->out)
		*value = coded;
}

void code_u32(struct codec *codec, uint32_t *value)
{
	code_choice(codec, value, UINT32_MAX);
}

void code_i32(struct codec *codec, int32_t *value)
{
	int64_t coded = (int64_t)code_number(codec, (uint64_t)(int64_t)*value);

	codec->in.failed |= coded < INT32_MIN || coded > INT32_MAX;
	if (!codec->out)
		*value = (int32_t)coded;
}

void code_bool(struct codec *codec, bool *value)
{
	bool coded = code_bounded(codec, *value, 1);

	if (!codec->out)
		*value = coded;
}

void code_text(struct codec *codec, char **text)
{
	uint64_t length = code_number(codec, *text ? strlen(*text) : UNKNOWN);
	const uint8_t *start;

	if (length == UNKNOWN)
		return;
	codec->in.failed |= length > MAX_TEXT_BYTES;
	if (codec->out) {
		bytes_add(codec->out, *text, length);
	} else if ((start = cursor_take(&codec->in, length))) {
		*text = must_alloc(length + 1, 1);
		memcpy(*text, start, length);
	}
}

size_t code_blob(struct codec *codec, void *bytes, size_t size, size_t room)
{
	size = code_bounded(codec, size, room);
	if (codec->out)
		bytes_add(codec->out, bytes, size);
	else
		cursor_copy(&codec->in, bytes, size);
	return size;
}

/* Returns a mark: the group's start when writing, or the number of bytes after it when reading. */
size_t code_group_begin(struct codec *codec)
{
	size_t size, beyond;

	if (codec->out) {
		bytes_add_u32(codec->out, 0);
		return codec->out->size;
	}
	size = cursor_u32(&codec->in);
	codec->in.failed |= size > codec->in.left;
	beyond = sub_sat(codec->in.left, size);
	codec->in.left -= beyond;
	return beyond;
}

void code_group_end(struct codec *codec, size_t mark)
{
	if (codec->out) {
		uint32_t size = (uint32_t)(codec->out->size - mark);

		memcpy(codec->out->data + mark - sizeof(size), &size, sizeof(size));
	} else {
		cursor_take(&codec->in, codec->in.left);
		codec->in.left += mark;
	}
}

void *code_list(struct codec *codec, void *items, size_t *count, size_t size, size_t max)
{
	if (codec->out) {
		code_bounded(codec, *count, max);
		return items;
	}
	*count = code_bounded(codec, 0, min_u64(max, codec->in.left));
	return *count ? must_alloc(*count, size) : NULL;
}
