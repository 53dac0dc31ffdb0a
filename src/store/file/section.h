/* The checksummed metadata sections of a snapshot file, which are skippable zstd frames. */
#ifndef STORE_FILE_SECTION_H
#define STORE_FILE_SECTION_H

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/extent.h"

enum {
	FORMAT_VERSION = 1,
	SECTION_OVERHEAD = 24,
	INDEX_ENTRY_SIZE = 16,
};

enum section_kind {
	SECTION_SUMMARY = 'S',
	SECTION_LAYOUT = 'L',
	SECTION_INDEX = 'I',
	SECTION_FOOTER = 'F',
};

/* The footer's payload: file offsets, in ascending order. */
struct footer {
	uint64_t frames;
	uint64_t summary_section; /* the second copy, as is LAYOUT */
	uint64_t layout;
	uint64_t index;
	uint64_t size; /* of the file */
};

#define FOOTER_SIZE (SECTION_OVERHEAD + sizeof(struct footer))

/* Appends a complete section to OUT. Summary and layout sections are compressed. */
void section_write(struct bytes *out, enum section_kind kind, const struct bytes *payload);

enum section_status {
	SECTION_VALID,
	SECTION_BAD,        /* damaged, truncated, or not there */
	SECTION_NEWER,      /* valid, but of a newer format version */
	SECTION_UNREADABLE, /* an I/O error occurred */
};

/*
 * Reads the section at *AT into PAYLOAD, and advances *AT if it is valid. ERR is set only for
 * SECTION_NEWER and SECTION_UNREADABLE.
 */
enum section_status section_read(const struct extent *file, uint64_t *at, enum section_kind kind,
				 struct bytes *payload, struct error *err);

/* Whether FILE starts or ends with a section header. */
bool section_has_magic(const struct extent *file);

uint64_t section_checksum(const void *bytes, size_t size);

#endif
