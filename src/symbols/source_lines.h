/* Maps addresses to source lines with DWARF. Not thread-safe. */
#ifndef SYMBOLS_SOURCE_LINES_H
#define SYMBOLS_SOURCE_LINES_H

#include "symbols/image.h"

struct source_line {
	const char *file; /* NULL if unknown; valid as long as the image */
	int line;
};

struct source_line source_line_at(struct image *image, uint64_t address);

/* Returns the compilation directory, which relative file names start from, or "." if unknown. */
const char *source_folder_at(struct image *image, uint64_t address);

/* Stores up to MAX functions that are inlined at ADDRESS, innermost first. Returns their count. */
size_t source_inlined_at(struct image *image, uint64_t address, const struct function **out,
			 size_t max);

#endif
