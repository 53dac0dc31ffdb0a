/* Complete reads and writes, and helpers for the one-line files of /proc and /sys. */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* In these calls PATH is a printf format. They return false, with errno set, on failure. */

/* Reads the first line, without its newline. A line that does not fit is truncated. */
bool file_read_line(char *out, size_t size, const char *path, ...) PRINTF_LIKE(3, 4);

/* Reads a number in BASE, as strtoull() does. Sets errno to EINVAL if there is no number. */
bool file_read_number(uint64_t *value, int base, const char *path, ...) PRINTF_LIKE(3, 4);

bool file_exists(const char *path, ...) PRINTF_LIKE(1, 2);

/* Searches $PATH for the program NAME, as a shell does. Returns false if it is not found. */
bool file_find_program(const char *name, char *path, size_t size);

/* Like realpath(), but the end of PATH need not exist. The caller frees the result. */
char *file_absolute_path(const char *path);

/* The names in a folder, except hidden ones, sorted with numbers in numeric order. */
struct names {
	char **names;
	size_t count;
};

/* Returns an empty list if the folder cannot be read. */
struct names file_list(const char *path, ...) PRINTF_LIKE(1, 2);
void names_free(struct names *names);

/*
 * Both transfer all SIZE bytes, or return false with errno set. A read past the end of the file
 * gives ENODATA.
 */
bool file_read_at(int fd, uint64_t offset, void *out, size_t size);
bool file_write_all(int fd, const void *data, size_t size);

/*
 * Calls fsync() on the folder PATH, which is relative to AT. Returns false, with errno set, on a
 * disk error. It is not an error if the folder cannot be opened or does not support fsync().
 */
bool file_sync_folder(int at, const char *path);

/* Closes *FD unless it is negative, and sets it to -1. */
void file_close(int *fd);

#endif
