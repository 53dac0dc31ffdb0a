#include "capture/system/object_files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "capture/system/proc.h"
#include "symbols/file_search.h"

/*
 * The device is not compared, because overlayfs reports different ones for a mapping and its file.
 */
static int open_inode(const char *path, uint64_t inode)
{
	struct stat status;
	int fd = open_regular_file(path, 0, &status);

	if (fd >= 0 && status.st_ino != inode)
		file_close(&fd);
	return fd;
}

int object_file_open(const struct mapping_record *mapping)
{
	int32_t tid = proc_live_thread(mapping->pid);
	char path[PATH_MAX + 64];
	int fd;

	text_format(path, sizeof(path), "/proc/%d/root%s", tid, mapping->path);
	fd = open_inode(path, mapping->inode);
	if (fd >= 0)
		return fd;
	text_format(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
		    mapping->start, mapping->start + mapping->size);
	fd = open_inode(path, mapping->inode);
	if (fd >= 0)
		return fd;
	text_format(path, sizeof(path), "/proc/%d/exe", tid);
	fd = open_inode(path, mapping->inode);
	return fd >= 0 ? fd : open_inode(mapping->path, mapping->inode);
}

struct jit_map_folder object_file_find_jit_folder(int32_t pid)
{
	struct jit_map_folder folder = { -1, proc_status(pid, "NSpid"), proc_status(pid, "Uid") };
	char path[64];

	text_format(path, sizeof(path), "/proc/%d/root/tmp", proc_live_thread(pid));
	if (folder.inner_pid >= 0 && folder.user >= 0)
		folder.fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return folder;
}

static int open_owned(const char *path, int64_t user)
{
	struct stat status;
	int fd = open_regular_file(path, O_NOFOLLOW, &status);

	if (fd >= 0 && status.st_uid && status.st_uid != user)
		file_close(&fd);
	return fd;
}

int object_file_open_jit_map(const struct jit_map_folder *folder)
{
	char path[96];

	text_format(path, sizeof(path), "/proc/self/fd/%d/perf-%" PRId64 ".map", folder->fd,
		    folder->inner_pid);
	return folder->fd < 0 ? -1 : open_owned(path, folder->user);
}

int object_file_open_own_jit_map(int32_t pid)
{
	char path[32];

	text_format(path, sizeof(path), "/tmp/perf-%d.map", pid);
	return open_owned(path, geteuid());
}

bool object_file_open_program(struct program *program, const struct mapping_record *mapping, int fd)
{
	struct error not_elf;
	char root[32];

	text_format(root, sizeof(root), "/proc/%d/root", proc_live_thread(mapping->pid));
	return program_open_for_probes(program, fd, mapping->path, root, &not_elf);
}

static void copy_vdso(void *context, const struct mapping_record *mapping)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): /proc gives the address as a number. */
	const void *bytes = (const void *)(uintptr_t)mapping->start;
	int *fd = context;

	if (strcmp(mapping->path, "[vdso]") != 0)
		return;
	*fd = memfd_create("vdso", MFD_CLOEXEC);
	if (*fd >= 0 && !file_write_all(*fd, bytes, mapping->size))
		file_close(fd);
}

int object_file_open_vdso(void)
{
	int fd = -1;

	proc_mappings(getpid(), copy_vdso, &fd);
	return fd;
}
