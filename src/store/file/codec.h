/*
 * Encodes and decodes the metadata sections of a snapshot file. One function describes each
 * structure for both directions, so that reading and writing always agree. Writing does not modify
 * the values.
 */
#ifndef STORE_FILE_CODEC_H
#define STORE_FILE_CODEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/cursor.h"

/*
 * Set OUT to write, or IN to read. IN.failed is sticky. It is also set if a written value exceeds a
 * limit.
 */
struct codec {
	struct bytes *out;
	struct cursor in;
};

void code_u64(struct codec *codec, uint64_t *value);
void code_u32(struct codec *codec, uint32_t *value);
void code_i32(struct codec *codec, int32_t *value);
void code_bool(struct codec *codec, bool *value);

/* An enum, from 0 to LAST. */
void code_choice(struct codec *codec, unsigned *value, unsigned last);

/* NULL and "" are encoded differently. */
void code_text(struct codec *codec, char **text);

/* Codes up to ROOM bytes, and returns their number. */
size_t code_blob(struct codec *codec, void *bytes, size_t size, size_t room);

/* A group carries its length, so a reader skips the fields that a later writer appends. */
size_t code_group_begin(struct codec *codec);
void code_group_end(struct codec *codec, size_t mark);

/* Returns false when reading a group from an earlier writer, which has no further fields. */
static inline bool code_group_has_more(const struct codec *codec)
{
	return codec->out || codec->in.left;
}

/*
 * Codes a list's length. Returns ITEMS when writing. When reading, returns that many zeroed items,
 * or NULL for none.
 */
void *code_list(struct codec *codec, void *items, size_t *count, size_t size, size_t max);

#define CODE_LIST(codec, items, count, max)                                                        \
	do {                                                                                       \
		void *coded_items = code_list(codec, items, &(count), sizeof(*(items)), max);      \
		if (!(codec)->out)                                                                 \
			(items) = coded_items;                                                     \
	} while (0)

#endif
