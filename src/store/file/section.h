/* The skippable zstd frames in which a snapshot file keeps its own, checksummed sections. */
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

/* The footer's payload: offsets in the file, in the order in which these follow each other. */
struct footer {
	uint64_t frames;
	uint64_t summary_section; /* the second copy, as for LAYOUT */
	uint64_t layout;
	uint64_t index;
	uint64_t size; /* of the file */
};

#define FOOTER_SIZE (SECTION_OVERHEAD + sizeof(struct footer))

/* Adds a whole section to OUT. A label or a layout is compressed. */
void section_write(struct bytes *out, enum section_kind kind, const struct bytes *payload);

enum section_verdict {
	SECTION_SOUND,
	SECTION_BAD,        /* damaged, cut short, or not there */
	SECTION_NEWER,      /* sound, but of a version that this program does not know */
	SECTION_UNREADABLE, /* the system failed to read it */
};

/*
 * Reads the section at *AT into PAYLOAD, and if it is sound moves *AT past it. ERR is filled for
 * the last two verdicts only.
 */
enum section_verdict section_read(const struct extent *file, uint64_t *at, enum section_kind kind,
				  struct bytes *payload, struct error *err);

/* Whether FILE starts or ends as a snapshot file does. */
bool section_marks_file(const struct extent *file);

uint64_t section_checksum(const void *bytes, size_t size);

#endif
