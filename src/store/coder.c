#include "store/coder.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "store/bounds.h"

/* LEB128 of the value plus one, so that "unknown" and -1 take a single byte. */
static uint64_t code_number(struct coder *coder, uint64_t value)
{
	uint64_t rest = value + 1;

	if (coder->out) {
		for (; rest >= 0x80; rest >>= 7)
			*bytes_extend(coder->out, 1) = (uint8_t)(rest | 0x80);
		*bytes_extend(coder->out, 1) = (uint8_t)rest;
		return value;
	}
	rest = 0;
	for (unsigned shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(&coder->in);

		rest |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return coder->in.failed ? 0 : rest - 1;
	}
	coder->in.failed = true;
	return 0;
}

static uint64_t code_bounded(struct coder *coder, uint64_t value, uint64_t most)
{
	value = code_number(coder, value);
	coder->in.failed |= value > most;
	return coder->in.failed ? 0 : value;
}

void code_u64(struct coder *coder, uint64_t *value)
{
	uint64_t coded = code_number(coder, *value);

	if (!coder->out)
		*value = coded;
}

void code_choice(struct coder *coder, unsigned *value, unsigned last)
{
	unsigned coded = (unsigned)code_bounded(coder, *value, last);

	if (!coder->out)
		*value = coded;
}

void code_u32(struct coder *coder, uint32_t *value)
{
	code_choice(coder, value, UINT32_MAX);
}

void code_i32(struct coder *coder, int32_t *value)
{
	int64_t coded = (int64_t)code_number(coder, (uint64_t)(int64_t)*value);

	coder->in.failed |= coded < INT32_MIN || coded > INT32_MAX;
	if (!coder->out)
		*value = (int32_t)coded;
}

void code_bool(struct coder *coder, bool *value)
{
	bool coded = code_bounded(coder, *value, 1);

	if (!coder->out)
		*value = coded;
}

void code_text(struct coder *coder, char **text)
{
	uint64_t length = code_number(coder, *text ? strlen(*text) : UNKNOWN);
	const uint8_t *start;

	if (length == UNKNOWN)
		return;
	coder->in.failed |= length > MOST_TEXT_BYTES;
	if (coder->out) {
		bytes_add(coder->out, *text, length);
	} else if ((start = cursor_take(&coder->in, length))) {
		*text = must_alloc(length + 1, 1);
		memcpy(*text, start, length);
	}
}

size_t code_blob(struct coder *coder, void *bytes, size_t size, size_t room)
{
	size = code_bounded(coder, size, room);
	if (coder->out)
		bytes_add(coder->out, bytes, size);
	else
		cursor_copy(&coder->in, bytes, size);
	return size;
}

/* The mark is where the group starts when writing, and what lies beyond it when reading. */
size_t code_group_begin(struct coder *coder)
{
	size_t size, beyond;

	if (coder->out) {
		bytes_add_u32(coder->out, 0);
		return coder->out->size;
	}
	size = cursor_u32(&coder->in);
	coder->in.failed |= size > coder->in.left;
	beyond = excess(coder->in.left, size);
	coder->in.left -= beyond;
	return beyond;
}

void code_group_end(struct coder *coder, size_t mark)
{
	if (coder->out) {
		uint32_t size = (uint32_t)(coder->out->size - mark);

		memcpy(coder->out->data + mark - sizeof(size), &size, sizeof(size));
	} else {
		cursor_take(&coder->in, coder->in.left);
		coder->in.left += mark;
	}
}

void *code_list(struct coder *coder, void *items, size_t *count, size_t size, size_t most)
{
	if (coder->out) {
		code_bounded(coder, *count, most);
		return items;
	}
	*count = code_bounded(coder, 0, min_u64(most, coder->in.left));
	return *count ? must_alloc(*count, size) : NULL;
}
