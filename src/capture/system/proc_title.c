#include "capture/system/proc_title.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/system/proc.h"

/*
 * Returns whether the SIZE bytes after the first string are what is left of erased arguments.
 * The setproctitle() of libbsd and Redis leaves one dot there, where argv[0] ended.
 */
static bool is_padding(const char *rest, size_t size)
{
	size_t dots = 0;

	for (size_t i = 0; i < size; i++) {
		if (rest[i] && rest[i] != ' ' && rest[i] != '.')
			return false;
		dots += rest[i] == '.';
	}
	return !dots || (dots == 1 && size > sizeof("."));
}

static bool is_program_path(int32_t pid, const char *text)
{
	char name[PROC_NAME_SIZE];

	return proc_name(pid, name) && strncmp(basename(text), name, PROC_NAME_SIZE - 1) == 0;
}

/*
 * The kernel does not record that a title was set. But a title is a single string, which is either
 * padded or runs past the end of the arguments (get_mm_proctitle()). Only the first string is ever
 * returned, so a wrong guess cannot reveal an argument.
 */
bool proc_title(int32_t pid, char title[PROC_TITLE_SIZE])
{
	char text[4096], path[32];
	size_t length, size, original;
	bool resized, is_title;
	ssize_t got;
	int fd;

	text_format(path, sizeof(path), "/proc/%d/cmdline", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	got = fd < 0 ? -1 : read(fd, text, sizeof(text) - 1);
	file_close(&fd);
	/* The text is also empty for a moment while a title is being replaced. */
	if (got <= 0 || !text[0])
		return false;
	size = (size_t)got;
	text[size] = title[0] = '\0';
	length = strlen(text);
	if (length < size && !is_padding(text + length + 1, size - length - 1))
		return true;
	original = proc_origin(pid).arguments_size;
	resized = length + 1 < size || (original && size > original);
	is_title = strchr(text, ' ') ? resized || !is_program_path(pid, text)
				     : resized && !is_program_path(pid, text);
	while (length && text[length - 1] == ' ')
		text[--length] = '\0';
	if (is_title)
		text_copy(title, PROC_TITLE_SIZE, text);
	return true;
}
