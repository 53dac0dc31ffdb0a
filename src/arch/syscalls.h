/* The names of system calls, whose numbers differ between architectures. */
#ifndef ARCH_SYSCALLS_H
#define ARCH_SYSCALLS_H

#include <stdbool.h>
#include <stdint.h>

struct syscall_name {
	char text[40];
	bool is_known; /* otherwise TEXT is "syscall_NUMBER" */
};

/*
 * ARCH is the kernel's architecture as uname() reports it, or NULL for this machine's. COMPAT
 * selects the numbers of its 32-bit programs.
 */
struct syscall_name syscall_name(const char *arch, bool compat, int64_t number);

#endif
