#include "capture/system/kernel.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int kernel_open(union event_attr *attr, int32_t tid, int32_t cpu, int group_fd)
{
	bool cgroup = tid < -1;

	return (int)syscall(SYS_perf_event_open, attr, cgroup ? KERNEL_CGROUP(tid) : tid, cpu,
			    group_fd, PERF_FLAG_FD_CLOEXEC | (cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

bool kernel_control(int fd, unsigned long request, uintptr_t argument)
{
	return ioctl(fd, request, argument) == 0;
}

void *kernel_map(int fd, uint64_t offset, size_t size, bool writable)
{
	int protection = writable ? PROT_READ | PROT_WRITE : PROT_READ;
	void *address = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);

	return address == MAP_FAILED ? NULL : address;
}

void kernel_unmap(void *address, size_t size)
{
	if (address)
		munmap(address, size);
}

uint64_t kernel_page_size(void)
{
	return (uint64_t)sysconf(_SC_PAGESIZE);
}

const char *kernel_pmu_folder(void)
{
	return "/sys/bus/event_source/devices";
}
