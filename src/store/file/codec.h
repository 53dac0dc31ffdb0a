/*
 * The encoding of a snapshot file's own sections. One function describes a structure for both
 * directions, so that reader and writer cannot drift apart. Writing changes no value.
 */
#ifndef STORE_FILE_CODEC_H
#define STORE_FILE_CODEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/cursor.h"

/* Set OUT to write, or IN to read. IN.failed sticks, and also tells of a write past a limit. */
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

/* NULL is kept apart from "". */
void code_text(struct codec *codec, char **text);

/* Up to ROOM bytes. Returns how many. */
size_t code_blob(struct codec *codec, void *bytes, size_t size, size_t room);

/* A group carries its length, so a reader skips the fields that a later writer appends. */
size_t code_group_begin(struct codec *codec);
void code_group_end(struct codec *codec, size_t mark);

/* A list's length. On reading, returns that many zeroed items, or NULL for none; else ITEMS. */
void *code_list(struct codec *codec, void *items, size_t *count, size_t size, size_t max);

#define CODE_LIST(codec, items, count, max)                                                        \
	do {                                                                                       \
		void *coded_items = code_list(codec, items, &(count), sizeof(*(items)), max);      \
		if (!(codec)->out)                                                                 \
			(items) = coded_items;                                                     \
	} while (0)

#endif
