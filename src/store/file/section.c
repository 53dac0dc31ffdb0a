/* Writes, reads and checks the framing of metadata sections. */
#include "store/file/section.h"

#include <stdlib.h>
#include <xxhash.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/numbers.h"
#include "store/perfdata/bounds.h"

#define SKIPPABLE_MAGIC UINT32_C(0x184d2a5a)

static const char signature[6] = { 'a', 'u', 'x', 't', 'o', 'p' };

struct section_head {
	uint32_t magic;
	uint32_t size; /* of all that follows this field */
	char signature[sizeof(signature)];
	uint8_t version;
	uint8_t kind;
};

enum {
	FRAME_HEADER_SIZE = 8,
	CHECKSUM_SIZE = 8,
};

_Static_assert(sizeof(struct section_head) + CHECKSUM_SIZE == SECTION_OVERHEAD, "no padding");

uint64_t section_checksum(const void *bytes, size_t size)
{
	return XXH64(bytes, size, 0);
}

static bool is_compressed(enum section_kind kind)
{
	return kind == SECTION_SUMMARY || kind == SECTION_LAYOUT;
}

static void add_compressed(struct bytes *out, const struct bytes *payload)
{
	size_t room = ZSTD_compressBound(payload->size);
	uint8_t *to = bytes_extend(out, room);
	size_t size = ZSTD_compress(to, room, payload->data, payload->size, ZSTD_CLEVEL_DEFAULT);

	/*
	 * With a buffer of that size it fails only for lack of memory, which must_alloc also treats
	 * as fatal.
	 */
	if (ZSTD_isError(size))
		abort();
	out->size -= room - size;
}

void section_write(struct bytes *out, enum section_kind kind, const struct bytes *payload)
{
	struct section_head head = { SKIPPABLE_MAGIC, 0, "", FORMAT_VERSION, (uint8_t)kind };
	size_t start = out->size;

	bytes_add_zeros(out, sizeof(head));
	if (is_compressed(kind))
		add_compressed(out, payload);
	else
		bytes_add(out, payload->data, payload->size);
	memcpy(head.signature, signature, sizeof(signature));
	head.size = (uint32_t)(out->size - start - FRAME_HEADER_SIZE + CHECKSUM_SIZE);
	memcpy(out->data + start, &head, sizeof(head));
	bytes_add_u64(out, section_checksum(out->data + start, out->size - start));
}

static enum section_status read_head(const struct extent *file, uint64_t at,
				     struct section_head *head, struct error *err)
{
	if (sub_sat(file->size, at) < sizeof(*head))
		return SECTION_BAD;
	if (!extent_read(file, at, head, sizeof(*head), err))
		return SECTION_UNREADABLE;
	if (head->magic != SKIPPABLE_MAGIC ||
	    memcmp(head->signature, signature, sizeof(signature)) != 0)
		return SECTION_BAD;
	return SECTION_VALID;
}

bool section_has_magic(const struct extent *file)
{
	struct section_head head;
	struct error ignored;

	return read_head(file, 0, &head, &ignored) == SECTION_VALID ||
	       read_head(file, sub_sat(file->size, FOOTER_SIZE), &head, &ignored) == SECTION_VALID;
}

static bool decompress(const uint8_t *stored, size_t stored_size, struct bytes *payload)
{
	uint64_t size = ZSTD_getFrameContentSize(stored, stored_size);

	return size <= MAX_SECTION_BYTES &&
	       ZSTD_decompress(bytes_extend(payload, size), size, stored, stored_size) == size;
}

static enum section_status unpack(const struct bytes *frame, enum section_kind kind,
				  struct bytes *payload, struct error *err)
{
	struct cursor cursor = cursor_over(frame->data, frame->size);
	size_t size = frame->size - SECTION_OVERHEAD;
	struct section_head head;
	const uint8_t *stored;

	cursor_copy(&cursor, &head, sizeof(head));
	stored = cursor_take(&cursor, size);
	if (cursor_u64(&cursor) != section_checksum(frame->data, frame->size - CHECKSUM_SIZE))
		return SECTION_BAD;
	if (head.version > FORMAT_VERSION) {
		error_set(err,
			  "snapshot format version %u is newer than this auxtop, which reads %u",
			  head.version, FORMAT_VERSION);
		error_set_remedy(err, "use a newer auxtop; 'zstd -d' still gives a perf.data");
		return SECTION_NEWER;
	}
	if (head.version != FORMAT_VERSION || head.kind != kind)
		return SECTION_BAD;
	payload->size = 0;
	if (is_compressed(kind))
		return decompress(stored, size, payload) ? SECTION_VALID : SECTION_BAD;
	bytes_add(payload, stored, size);
	return SECTION_VALID;
}

enum section_status section_read(const struct extent *file, uint64_t *at, enum section_kind kind,
				 struct bytes *payload, struct error *err)
{
	struct section_head head;
	enum section_status status = read_head(file, *at, &head, err);
	struct bytes frame = { 0 };
	uint64_t size;

	if (status != SECTION_VALID)
		return status;
	size = (uint64_t)head.size + FRAME_HEADER_SIZE;
	if (size < SECTION_OVERHEAD || size > min_u64(file->size - *at, MAX_SECTION_BYTES))
		return SECTION_BAD;
	if (extent_read(file, *at, bytes_extend(&frame, size), size, err))
		status = unpack(&frame, kind, payload, err);
	else
		status = SECTION_UNREADABLE;
	bytes_free(&frame);
	if (status == SECTION_VALID)
		*at += size;
	return status;
}
