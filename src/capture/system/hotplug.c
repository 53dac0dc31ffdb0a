#include "capture/system/hotplug.h"

#include <errno.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/numbers.h"
#include "base/text.h"
#include "capture/system/kernel.h"

#define TIMEOUT_NS (2 * NS_PER_S)
#define RETRY_NS (5 * NS_PER_MS)

uint64_t hotplug_online_id(int32_t cpu, uint64_t before)
{
	struct cpus online;
	struct stat status;
	char path[80];

	/*
	 * sysfs removes this folder when the CPU goes offline, and recreates it with a new inode.
	 */
	text_format(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/topology", cpu);
	if (stat(path, &status) != 0)
		return 0;
	if (status.st_ino != before && cpus_read("/sys/devices/system/cpu/online", &online) &&
	    !cpus_has(&online, cpu))
		return 0;
	return status.st_ino;
}

int hotplug_open(union event_attr *attr, int32_t tid, int32_t cpu, int group_fd)
{
	for (uint64_t waited_ns = 0;; waited_ns += RETRY_NS) {
		int fd = kernel_open(attr, tid, cpu, group_fd);

		/* Per-thread events can be opened for any CPU, even an offline one. */
		if (fd >= 0 || errno != ENODEV || tid >= 0)
			return fd;
		if (waited_ns >= TIMEOUT_NS || !hotplug_online_id(cpu, 0)) {
			errno = ENODEV;
			return -1;
		}
		nanosleep(&(struct timespec){ .tv_nsec = RETRY_NS }, NULL);
	}
}

int hotplug_open_in(const struct cgroup *cgroup, union event_attr *attr, int32_t tid, int32_t cpu,
		    int group_fd)
{
	int folder, fd, errnum;

	if (!cgroup || tid >= 0)
		return hotplug_open(attr, tid, cpu, group_fd);
	folder = cgroup_open(cgroup);
	if (folder < 0)
		return -1;
	fd = hotplug_open(attr, KERNEL_CGROUP(folder), cpu, group_fd);
	errnum = errno;
	close(folder);
	errno = errnum;
	return fd;
}
