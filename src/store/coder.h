/*
 * The encoding of a snapshot file's own sections. One function describes a structure for both
 * directions, so that reader and writer cannot drift apart. Writing changes no value.
 */
#ifndef STORE_CODER_H
#define STORE_CODER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/cursor.h"

/* Set OUT to write, or IN to read. IN.failed sticks, and also tells of a write past a limit. */
struct coder {
	struct bytes *out;
	struct cursor in;
};

void code_u64(struct coder *coder, uint64_t *value);
void code_u32(struct coder *coder, uint32_t *value);
void code_i32(struct coder *coder, int32_t *value);
void code_bool(struct coder *coder, bool *value);

/* An enum, from 0 to LAST. */
void code_choice(struct coder *coder, unsigned *value, unsigned last);

/* NULL is kept apart from "". */
void code_text(struct coder *coder, char **text);

/* Up to ROOM bytes. Returns how many. */
size_t code_blob(struct coder *coder, void *bytes, size_t size, size_t room);

/* A group carries its length, so a reader skips the fields that a later writer appends. */
size_t code_group_begin(struct coder *coder);
void code_group_end(struct coder *coder, size_t mark);

/* A list's length. On reading, returns that many zeroed items, or NULL for none; else ITEMS. */
void *code_list(struct coder *coder, void *items, size_t *count, size_t size, size_t most);

#define CODE_LIST(coder, items, count, most)                                                       \
	do {                                                                                       \
		void *coded_items = code_list(coder, items, &(count), sizeof(*(items)), most);     \
		if (!(coder)->out)                                                                 \
			(items) = coded_items;                                                     \
	} while (0)

#endif
