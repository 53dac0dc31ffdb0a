/* Opens, locks and modifies a ring's folder without following symbolic links. */
#include "store/ring/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/ring/trust.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* Each lock covers one byte of the lock file. The file contains two lines of digits. */
enum {
	WRITER_BYTE = 0,
	CHANGE_BYTE = 1,
	LINE_SIZE = 20,
	LAST_ID_LINE = 0,
	WRITER_LINE = 1,
};

struct entry_name folder_name(uint64_t id, const char *suffix)
{
	struct entry_name name;

	text_format(name.text, sizeof(name.text), "%08" PRIu64 "%s", id, suffix);
	return name;
}

uint64_t folder_name_id(const char *name, const char *suffix)
{
	size_t digits = strspn(name, "0123456789");

	if (digits < 8 || digits > 18 || (digits > 8 && name[0] == '0') ||
	    strcmp(name + digits, suffix) != 0)
		return 0;
	return strtoull(name, NULL, 10);
}

bool folder_open(struct folder *folder, const char *path, struct error *err)
{
	*folder = (struct folder){ .fd = open(path, FOLDER_FLAGS), .lock = -1 };
	if (folder->fd < 0)
		return fail_errno(err, errno, "cannot open the ring %s", path);
	folder->path = must_strdup(path);
	return true;
}

bool folder_create(struct folder *folder, const char *path, bool *created, struct error *err)
{
	struct stat status;

	*created = mkdir(path, 0700) == 0;
	if (!*created && errno != EEXIST)
		return fail_errno(err, errno, "cannot create the ring %s", path);
	if (!*created)
		return folder_open(folder, path, err);
	/*
	 * The folder may have been replaced by a symbolic link, whose target must not be chowned.
	 */
	*folder = (struct folder){ .fd = open(path, FOLDER_FLAGS | O_NOFOLLOW), .lock = -1 };
	if (folder->fd < 0 || fstat(folder->fd, &status) != 0) {
		error_set_errno(err, errno, "cannot open the ring %s", path);
		folder_close(folder);
		return false;
	}
	folder->path = must_strdup(path);
	/*
	 * Some file systems have no owners or modes, so ignore failure. folder_lock checks the
	 * result.
	 */
	if (status.st_uid == geteuid() && fchmod(folder->fd, 0700) == 0)
		trust_hand_over(folder->fd);
	return true;
}

void folder_close(struct folder *folder)
{
	file_close(&folder->lock);
	file_close(&folder->fd);
	free(folder->path);
	folder->path = NULL;
}

static void count_entry(void *context, const char *name, uint64_t inode)
{
	(void)name;
	(void)inode;
	++*(size_t *)context;
}

bool folder_is_empty(const struct folder *folder)
{
	size_t entries = 0;

	return folder_walk(folder->fd, count_entry, &entries) && !entries;
}

static bool check_permissions(struct folder *folder, struct error *err)
{
	struct stat status;
	char *target;

	if (fstat(folder->fd, &status) != 0)
		return fail_errno(err, errno, "cannot examine the ring %s", folder->path);
	if (!trust_user(status.st_uid)) {
		error_set(err, "%s belongs to another user (uid %u)", folder->path, status.st_uid);
		return fail_remedy(err, "run as that user, or choose a folder of your own");
	}
	target = trust_follow_links(folder->path, err);
	if (!target)
		return false;
	free(target);
	/* On many systems mkdir makes group-writable folders. An empty one can be made private. */
	if ((status.st_mode & S_IWOTH) ||
	    ((status.st_mode & S_IWGRP) &&
	     (!folder_is_empty(folder) || fchmod(folder->fd, 0700) != 0))) {
		error_set(err, "other users can write to %s", folder->path);
		return fail_remedy(err, "name a new folder inside it, or use 'chmod go-w' on it");
	}
	folder->owner = status.st_uid;
	folder->group = status.st_gid;
	return true;
}

static bool chown_fd(const struct folder *folder, int fd)
{
	return folder->owner == geteuid() ||
	       fchownat(fd, "", folder->owner, folder->group, AT_EMPTY_PATH) == 0;
}

bool folder_chown(const struct folder *folder, int at, const char *name)
{
	int fd = openat(at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	bool done = fd >= 0 && fstat(fd, &status) == 0;

	/* More than one link means that someone has hard-linked a file from elsewhere. */
	if (done && status.st_nlink > 1 && !S_ISDIR(status.st_mode)) {
		errno = EMLINK;
		done = false;
	}
	done = done && chown_fd(folder, fd);
	file_close(&fd);
	return done;
}

int folder_new_file(const struct folder *folder, int at, const char *name)
{
	int fd = openat(at, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0 && !chown_fd(folder, fd)) {
		int errnum = errno;

		file_close(&fd);
		unlinkat(at, name, 0);
		errno = errnum;
	}
	return fd;
}

static bool open_lock_file(struct folder *folder, struct error *err)
{
	struct stat status;

	folder->lock = folder_new_file(folder, folder->fd, LOCK_FILE);
	if (folder->lock < 0 && errno == EEXIST)
		folder->lock =
			openat(folder->fd, LOCK_FILE, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (folder->lock < 0 && errno != ELOOP)
		return fail_errno(err, errno, "cannot write to the ring %s", folder->path);
	if (folder->lock >= 0 && fstat(folder->lock, &status) == 0 && S_ISREG(status.st_mode) &&
	    status.st_nlink <= 1)
		return true;
	file_close(&folder->lock);
	error_set(err, "%s/%s is a link, or is not a regular file", folder->path, LOCK_FILE);
	return fail_remedy(err, "remove it; auxtop makes a new one");
}

/* Open file description locks also exclude other threads of the same process. */
static bool set_lock(const struct folder *folder, int command, short type, off_t byte)
{
	struct flock lock = { .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };

	return TEMP_FAILURE_RETRY(fcntl(folder->lock, command, &lock)) == 0;
}

static bool is_unlinked(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && !status.st_nlink;
}

bool folder_is_removed(const struct folder *folder)
{
	return is_unlinked(folder->fd);
}

bool folder_has(const struct folder *folder, const char *path)
{
	struct stat status;

	return fstatat(folder->fd, path, &status, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

void folder_unlock(const struct folder *folder)
{
	set_lock(folder, F_OFD_SETLK, F_UNLCK, CHANGE_BYTE);
}

static uint64_t read_line(const struct folder *folder, off_t line)
{
	char text[LINE_SIZE + 1] = "";
	uint64_t value;

	if (pread(folder->lock, text, LINE_SIZE, line * LINE_SIZE) != LINE_SIZE)
		return 0;
	value = strtoull(text, NULL, 10);
	return value <= MAX_ID ? value : 0;
}

/* Lines have a fixed length and are overwritten in place, so this works on a full disk. */
static bool write_line(const struct folder *folder, off_t line, uint64_t value)
{
	char text[LINE_SIZE + 1];

	text_format(text, sizeof(text), "%0*" PRIu64 "\n", LINE_SIZE - 1, value);
	errno = EIO;
	return pwrite(folder->lock, text, LINE_SIZE, line * LINE_SIZE) == LINE_SIZE;
}

uint64_t folder_last_id(const struct folder *folder)
{
	return read_line(folder, LAST_ID_LINE);
}

bool folder_set_last_id(const struct folder *folder, uint64_t id)
{
	return write_line(folder, LAST_ID_LINE, id);
}

static bool write_claim(const struct folder *folder, struct error *err)
{
	return (folder_set_last_id(folder, folder_last_id(folder)) &&
		write_line(folder, WRITER_LINE, (uint64_t)getpid())) ||
	       fail_errno(err, errno, "cannot write to the ring %s", folder->path);
}

bool folder_lock(struct folder *folder, struct error *err)
{
	struct error ignored;

	for (;;) {
		bool fresh = folder->lock < 0;

		if (fresh && (!check_permissions(folder, err) || !open_lock_file(folder, err)))
			return false;
		if (!set_lock(folder, F_OFD_SETLKW, F_WRLCK, CHANGE_BYTE))
			return fail_errno(err, errno, "cannot lock the ring %s", folder->path);
		if (fresh && folder->is_writer &&
		    set_lock(folder, F_OFD_SETLK, F_WRLCK, WRITER_BYTE))
			write_claim(folder, &ignored);
		/* A user may have deleted the file, and so does a recorder that saved nothing. */
		if (!is_unlinked(folder->lock))
			return true;
		file_close(&folder->lock);
	}
}

/*
 * The lock file can be deleted, so the writer also locks a byte of the folder itself, at the offset
 * of its pid. A folder takes only read locks, and on NFS other machines do not see them. Returns
 * the pid of another writer, or 0.
 */
static uint64_t find_folder_writer(const struct folder *folder)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = 1 };

	return fcntl(folder->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK
		       ? (uint64_t)lock.l_start
		       : 0;
}

bool folder_has_writer(const struct folder *folder)
{
	struct flock lock = { .l_type = F_WRLCK, .l_start = WRITER_BYTE, .l_len = 1 };

	return fcntl(folder->lock, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK ||
	       find_folder_writer(folder);
}

bool folder_claim(struct folder *folder, struct error *err)
{
	uint64_t other = find_folder_writer(folder);

	if (other || !set_lock(folder, F_OFD_SETLK, F_WRLCK, WRITER_BYTE)) {
		error_set(err, "the ring %s is in use by another auxtop, pid %" PRIu64,
			  folder->path, other ? other : read_line(folder, WRITER_LINE));
		return fail_remedy(err, "choose another folder with -o, or end that one with "
					"'auxtop stop'");
	}
	(void)fcntl(folder->fd, F_OFD_SETLK,
		    &(struct flock){ .l_type = F_RDLCK, .l_start = getpid(), .l_len = 1 });
	folder->is_writer = true;
	return write_claim(folder, err);
}

static int enter_one(const struct folder *folder, int at, const char *name, bool make)
{
	if (make && mkdirat(at, name, 0700) == 0) {
		if (!folder_chown(folder, at, name) || fsync(at) != 0)
			return -1;
	} else if (make && errno != EEXIST) {
		return -1;
	}
	return openat(at, name, FOLDER_FLAGS | O_NOFOLLOW);
}

int folder_enter(const struct folder *folder, const char *path, bool make)
{
	char *names = must_strdup(path), *rest = names;
	int at = folder->fd;

	while (rest && at >= 0) {
		int next = enter_one(folder, at, strsep(&rest, "/"), make);

		if (at != folder->fd)
			close(at);
		at = next;
	}
	free(names);
	return at;
}

static void remove_entry(void *context, const char *name, uint64_t inode)
{
	(void)inode;
	unlinkat(*(int *)context, name, 0);
}

void folder_discard(int at, const char *name)
{
	int inner = openat(at, name, FOLDER_FLAGS | O_NOFOLLOW);

	if (inner >= 0)
		folder_walk(inner, remove_entry, &inner);
	unlinkat(at, name, inner >= 0 ? AT_REMOVEDIR : 0);
	file_close(&inner);
}

bool folder_walk(int at, entry_handler handle, void *context)
{
	int fd = openat(at, ".", FOLDER_FLAGS), errnum;
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!stream) {
		file_close(&fd);
		return false;
	}
	for (errno = 0; (entry = readdir(stream)); errno = 0)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			handle(context, entry->d_name, entry->d_ino);
	errnum = errno;
	closedir(stream);
	errno = errnum;
	return !errnum;
}
