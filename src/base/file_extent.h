/* Extents whose bytes are in a file. */
#ifndef BASE_FILE_EXTENT_H
#define BASE_FILE_EXTENT_H

#include <stdbool.h>

#include "base/error.h"
#include "base/extent.h"

/*
 * Makes an extent of the whole file FD. Takes ownership of FD even on failure, and fails if it is
 * not a regular file.
 *
 * The file normally stays open, so it can still be read after it is deleted. If descriptors are
 * running out, it is reopened by PATH for each read instead. If PATH is NULL, it always stays open.
 */
bool file_extent_adopt(int fd, const char *path, struct extent *file, struct error *err);

/*
 * Opens NAME in the open folder FOLDER, whose path FOLDER_PATH is used to reopen it. Fails if NAME
 * cannot be opened, is a symbolic link or is not a regular file.
 */
bool file_extent_open_in(int folder, const char *folder_path, const char *name, struct extent *file,
			 struct error *err);

#endif
