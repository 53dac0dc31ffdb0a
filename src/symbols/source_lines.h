/* From an address to its place in the source, through DWARF. For one thread only. */
#ifndef SYMBOLS_SOURCE_LINES_H
#define SYMBOLS_SOURCE_LINES_H

#include "symbols/image.h"

struct source_line {
	const char *file; /* NULL if the image does not say; holds as long as the image */
	int line;
};

struct source_line source_line_at(struct image *image, uint64_t address);

/* Where the code was compiled, which relative names start from; "." if the image does not say. */
const char *source_folder_at(struct image *image, uint64_t address);

/* The functions that are inlined at ADDRESS, innermost first. Returns how many, up to MAX. */
size_t source_inlined_at(struct image *image, uint64_t address, const struct function **out,
			 size_t max);

#endif
