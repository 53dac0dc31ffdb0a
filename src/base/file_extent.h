/* Extents whose bytes are in a file. */
#ifndef BASE_FILE_EXTENT_H
#define BASE_FILE_EXTENT_H

#include <stdbool.h>

#include "base/error.h"
#include "base/extent.h"

/*
 * All of the regular file FD, which this takes over even on failure. The file stays open, and so
 * outlives its removal, unless descriptors run short: then it is opened again by PATH for each
 * read. With no PATH it always stays open.
 */
bool file_extent_adopt(int fd, const char *path, struct extent *file, struct error *err);

/* Opens NAME in FOLDER, following no link. FOLDER_PATH is as for disk_adopt. */
bool file_extent_open_in(int folder, const char *folder_path, const char *name, struct extent *file,
			 struct error *err);

#endif
