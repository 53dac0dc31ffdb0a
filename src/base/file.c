/* Helpers for reading, writing and listing files. */
#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

#define FORMAT_PATH(out, format)                                                                   \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		(void)vsnprintf(out, sizeof(out), format, args);                                   \
		va_end(args);                                                                      \
	} while (0)

bool file_read_line(char *out, size_t size, const char *path, ...)
{
	char name[PATH_MAX];
	ssize_t got;
	int fd;

	FORMAT_PATH(name, path);
	out[0] = '\0';
	fd = open(name, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	got = read(fd, out, size - 1);
	close(fd);
	if (got < 0)
		return false;
	out[got] = '\0';
	out[strcspn(out, "\n")] = '\0';
	return true;
}

bool file_read_number(uint64_t *value, int base, const char *path, ...)
{
	char name[PATH_MAX], line[64], *end;
	uint64_t number;

	FORMAT_PATH(name, path);
	if (!file_read_line(line, sizeof(line), "%s", name))
		return false;
	number = strtoull(line, &end, base);
	if (end == line) {
		errno = EINVAL;
		return false;
	}
	*value = number;
	return true;
}

bool file_exists(const char *path, ...)
{
	char name[PATH_MAX];

	FORMAT_PATH(name, path);
	return access(name, F_OK) == 0;
}

char *file_absolute_path(const char *path)
{
	char *head = must_strdup(path), *found = NULL, *whole;
	size_t length = strlen(path);

	/* Shorten the path until it exists, and then append the remaining names. */
	while (!(found = realpath(length ? head : ".", NULL)) && length) {
		length--;
		while (length && head[length - 1] != '/')
			length--;
		head[length] = '\0';
	}
	whole = found ? found : must_strdup("");
	free(head);
	head = must_strdup(path + length);
	for (char *rest = head, *name; (name = strsep(&rest, "/"));) {
		if (!name[0] || !strcmp(name, "."))
			continue;
		found = whole;
		whole = must_format("%s/%s", strcmp(found, "/") ? found : "", name);
		free(found);
	}
	free(head);
	return whole;
}

bool file_find_program(const char *name, char *path, size_t size)
{
	const char *folders = getenv("PATH");

	text_copy(path, size, name);
	if (strchr(name, '/'))
		return true;
	for (size_t length; folders && *folders; folders += length + (folders[length] == ':')) {
		length = strcspn(folders, ":");
		text_format(path, size, "%.*s/%s", (int)length, folders, name);
		if (access(path, X_OK) == 0)
			return true;
	}
	return false;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

struct names file_list(const char *path, ...)
{
	struct names list = { 0 };
	const struct dirent *entry;
	char name[PATH_MAX];
	DIR *folder;

	FORMAT_PATH(name, path);
	folder = opendir(name);
	if (!folder)
		return list;
	while ((entry = readdir(folder)))
		if (entry->d_name[0] != '.')
			*ARRAY_ADD(list.names, list.count) = must_strdup(entry->d_name);
	closedir(folder);
	if (list.count)
		qsort(list.names, list.count, sizeof(*list.names), compare_names);
	return list;
}

void names_free(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->names[i]);
	free(names->names);
	*names = (struct names){ 0 };
}

bool file_read_at(int fd, uint64_t offset, void *out, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)out + done, size - done, (off_t)(offset + done));

		if (got == 0)
			errno = ENODATA;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

bool file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = write(fd, (const char *)data + done, size - done);

		if (put >= 0)
			done += (size_t)put;
		else if (errno != EINTR)
			return false;
	}
	return true;
}

bool file_sync_folder(int at, const char *path)
{
	int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool done = fd < 0 || fsync(fd) == 0 || errno == EINVAL;

	file_close(&fd);
	return done;
}

void file_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
