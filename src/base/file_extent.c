/* Extents backed by a regular file, which is reopened if descriptors run out. */
#include "base/file_extent.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"

/* O_NONBLOCK keeps open() from blocking if the file has been replaced by a FIFO. */
#define READ_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

struct regular_file {
	struct origin origin;
	int fd; /* -1 if the file is reopened for each read */
	char *path;
	struct stat identity;
};

static int reopen(const struct regular_file *file, const char *path)
{
	int fd = open(path, READ_FLAGS);
	struct stat now;

	if (fd >= 0 && (fstat(fd, &now) != 0 || now.st_dev != file->identity.st_dev ||
			now.st_ino != file->identity.st_ino)) {
		file_close(&fd);
		errno = ENOENT;
	}
	return fd;
}

static bool read_file(struct origin *origin, uint64_t offset, void *out, size_t size,
		      struct error *err)
{
	const struct regular_file *file = (struct regular_file *)origin;
	const char *name = file->path ? file->path : "a temporary file";
	int fd = file->fd >= 0 ? file->fd : reopen(file, name);
	bool done = fd >= 0 && file_read_at(fd, offset, out, size);

	if (!done && (errno == ENOENT || errno == ENODATA)) {
		error_set(err, "%s was %s while it was being read", name,
			  errno == ENOENT ? "removed" : "truncated");
		error_set_remedy(err, "try again, and pin the snapshot so that it is not evicted");
	} else if (!done) {
		error_set_errno(err, errno, "cannot read %s", name);
	}
	if (file->fd < 0)
		file_close(&fd);
	return done;
}

static void destroy_file(struct origin *origin)
{
	struct regular_file *file = (struct regular_file *)origin;

	file_close(&file->fd);
	free(file->path);
	free(file);
}

/* The kernel allocates the lowest free descriptor, so a high one means that many are in use. */
static bool can_stay_open(int fd)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd < limit.rlim_cur / 2;
}

bool file_extent_adopt(int fd, const char *path, struct extent *file, struct error *err)
{
	struct regular_file *regular = must_alloc(1, sizeof(*regular));

	regular->origin = (struct origin){ read_file, destroy_file, .references = 1 };
	regular->fd = fd;
	if (fstat(fd, &regular->identity) != 0 || !S_ISREG(regular->identity.st_mode)) {
		destroy_file(&regular->origin);
		return fail(err, "it is not a regular file");
	}
	regular->path = path ? must_strdup(path) : NULL;
	if (path && !can_stay_open(fd))
		file_close(&regular->fd);
	*file = (struct extent){ .origin = &regular->origin,
				 .size = (uint64_t)regular->identity.st_size };
	return true;
}

bool file_extent_open_in(int folder, const char *folder_path, const char *name, struct extent *file,
			 struct error *err)
{
	int fd = openat(folder, name, READ_FLAGS | O_NOFOLLOW);
	char *path;
	bool done;

	if (fd < 0 && errno == ELOOP)
		return fail(err, "it is a symbolic link, and those are not followed in a ring");
	if (fd < 0)
		return fail_errno(err, errno, "cannot open it");
	path = must_format("%s/%s", folder_path, name);
	done = file_extent_adopt(fd, path, file, err);
	free(path);
	return done;
}
