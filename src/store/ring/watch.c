/* Reports the names that are added to and removed from a local folder. */
#include "store/ring/watch.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/numbers.h"
#include "base/text.h"

#define ADDED (IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE)
#define REMOVED (IN_DELETE | IN_MOVED_FROM)
#define ZFS_MAGIC 0x2fc12fc1

static bool is_local(int folder)
{
	static const uint32_t kinds[] = { EXT4_SUPER_MAGIC,  XFS_SUPER_MAGIC,
					  BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
					  ZFS_MAGIC,         TMPFS_MAGIC,
					  RAMFS_MAGIC,       OVERLAYFS_SUPER_MAGIC };
	struct statfs system;

	if (fstatfs(folder, &system) != 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if ((uint32_t)system.f_type == kinds[i])
			return true;
	return false;
}

int watch_start(int folder)
{
	int watch = is_local(folder) ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
	char path[32];

	/* The folder's original path may refer to something else by now. */
	text_format(path, sizeof(path), "/proc/self/fd/%d", folder);
	if (watch >= 0 && inotify_add_watch(watch, path, ADDED | REMOVED) < 0)
		file_close(&watch);
	return watch;
}

bool watch_read(int watch, change_handler handle, void *context)
{
	alignas(struct inotify_event) char events[16 * (sizeof(struct inotify_event) + NAME_MAX)];
	bool handled = true;
	ssize_t got;

	while ((got = read(watch, events, sizeof(events))) > 0) {
		for (size_t at = 0; at < (size_t)got;) {
			const struct inotify_event *event = (const void *)(events + at);

			handled &= (event->mask & (ADDED | REMOVED)) &&
				   handle(context, event->name, event->mask & ADDED);
			at += sizeof(*event) + event->len;
		}
	}
	return handled && errno == EAGAIN;
}
