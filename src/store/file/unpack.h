/* Reading a snapshot file, and what is intact of a damaged one. No error names the file. */
#ifndef STORE_FILE_UNPACK_H
#define STORE_FILE_UNPACK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/extent.h"
#include "store/file/layout.h"
#include "store/file/summary_section.h"

/* What is wrong with a file that could be read all the same. */
struct damage {
	char text[200];      /* the first fault found; empty if there is none */
	uint64_t lost_bytes; /* of trace and records, left out because of it */
};

/* Reads the label and the footer, and nothing else. Call summary_section_free only after success.
 */
bool unpack_summary_section(const struct extent *file, struct summary_section *summary_section,
			    struct damage *damage, struct error *err);

enum unpack_care {
	UNPACK_TRUST,  /* checks the frames only if something else is wrong */
	UNPACK_CHECK,  /* checks every byte of the file against its checksum */
	UNPACK_VERIFY, /* and decompresses every frame */
};

/*
 * Fills LAYOUT with a new snapshot, whose extents lead into FILE. Their errors call it NAME. Its
 * objects have no contents. Fails if the file is of a newer version, or nothing in it is of use.
 */
bool unpack_snapshot(const struct extent *file, const char *name, enum unpack_care care,
		     struct layout *layout, struct damage *damage, struct error *err);

#endif
