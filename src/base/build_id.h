/* GNU build IDs, read through libelf. */
#ifndef BASE_BUILD_ID_H
#define BASE_BUILD_ID_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	BUILD_ID_BYTES = 20 /* the most that perf.data can hold; longer IDs are truncated */
};

struct build_id {
	uint8_t size;                  /* 0 if there is none */
	uint8_t bytes[BUILD_ID_BYTES]; /* zeros after SIZE */
};

struct build_id_text {
	char text[2 * BUILD_ID_BYTES + 1];
};

/* Both return an ID of size 0 if the input is not ELF or has no build ID. */
struct build_id build_id_of_file(int fd);
struct build_id build_id_of_notes(const void *notes, size_t size);

/* Ignores trailing zeros, because old versions of perf pad short IDs with them. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

struct build_id_text build_id_format(const struct build_id *id);

#endif
