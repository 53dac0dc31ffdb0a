/*
 * Wrappers for the perf system calls. A test can simulate the kernel by defining these functions
 * itself. Each fails as its system call does, with errno set.
 */
#ifndef CAPTURE_SYSTEM_KERNEL_H
#define CAPTURE_SYSTEM_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/record.h"

/* Converts the descriptor of a cgroup's folder to a TID for kernel_open(), and back. */
#define KERNEL_CGROUP(fd) (-2 - (fd))

/* perf_event_open(). On E2BIG, the kernel stores the attribute size that it supports in ATTR. */
int kernel_open(union event_attr *attr, int32_t tid, int32_t cpu, int group_fd);

bool kernel_control(int fd, unsigned long request, uintptr_t argument);

/* Returns NULL on failure. */
void *kernel_map(int fd, uint64_t offset, size_t size, bool writable);
void kernel_unmap(void *address, size_t size);

uint64_t kernel_page_size(void);

/* Returns the sysfs folder that lists the PMUs. */
const char *kernel_pmu_folder(void);

#endif
