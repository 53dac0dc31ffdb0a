/* Reads a snapshot file, or the intact parts of a damaged one. Errors omit the file's name. */
#ifndef STORE_FILE_UNPACK_H
#define STORE_FILE_UNPACK_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/extent.h"
#include "store/file/layout.h"
#include "store/file/summary_section.h"

/* The damage in a file that could still be read. */
struct damage {
	char text[200];      /* the first fault found; empty if there is none */
	uint64_t lost_bytes; /* bytes of trace and records that were skipped */
};

/* Reads only the summary section and the footer. Call summary_section_free only after success. */
bool unpack_summary_section(const struct extent *file, struct summary_section *section,
			    struct damage *damage, struct error *err);

enum unpack_checks {
	UNPACK_TRUST,  /* checks the frames only if something else is wrong */
	UNPACK_CHECK,  /* checks every byte of the file against its checksum */
	UNPACK_VERIFY, /* and decompresses every frame */
};

/*
 * Fills LAYOUT with a new snapshot whose extents refer to FILE. Errors from reading those extents
 * call the file NAME. The objects have no contents. Fails if the file has a newer format version,
 * or if nothing in it is usable.
 */
bool unpack_snapshot(const struct extent *file, const char *name, enum unpack_checks checks,
		     struct layout *layout, struct damage *damage, struct error *err);

#endif
