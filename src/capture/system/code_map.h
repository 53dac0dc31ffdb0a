/* The code that a process can run, and the file that each part of it came from. */
#ifndef CAPTURE_SYSTEM_CODE_MAP_H
#define CAPTURE_SYSTEM_CODE_MAP_H

#include <stdbool.h>
#include <stddef.h>

#include "base/record.h"

struct code_map {
	struct mapping_record *all;
	size_t count;
};

/*
 * Reads the executable mappings of files, and the vdso. Some programs replace their text with a
 * copy in anonymous memory or huge pages. Such a copy is listed with the path and offset of the
 * file. The map is empty if the process has ended or cannot be read.
 */
struct code_map code_map_read(int32_t pid);
void code_map_free(struct code_map *map);

/* Returns the mapping that contains ADDRESS, or NULL. */
const struct mapping_record *code_map_find(const struct code_map *map, uint64_t address);

bool mapping_is_code_file(const struct mapping_record *mapping);
bool mapping_same_file(const struct mapping_record *a, const struct mapping_record *b);

/* Returns whether a mapping from a code map is a copy of its file. */
bool mapping_is_copy(const struct mapping_record *mapping);

#endif
