/* The system calls that a loop: or syscall: trigger follows. */
#ifndef CAPTURE_TRIGGERS_SYSCALL_SET_H
#define CAPTURE_TRIGGERS_SYSCALL_SET_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/triggers/trigger.h"

enum {
	SYSCALL_LIMIT = 1024,      /* higher numbers belong to x32, or are private to 32-bit Arm */
	SYSCALL_FILTER_SIZE = 4000 /* the kernel accepts one page */
};

enum syscall_use {
	SYSCALL_IGNORED,
	SYSCALL_FOLLOWED,
	SYSCALL_POLL,     /* for loop:, a poll or select, which threads of all kinds use */
	SYSCALL_ON_FILES, /* it waits for work, unless its first argument is a file on storage */
	SYSCALL_RESTART,  /* restart_syscall, which continues an interrupted call */
	SYSCALL_EXEC,
};

struct syscall_set {
	uint8_t uses[2][SYSCALL_LIMIT];   /* an enum syscall_use for 64-bit and 32-bit programs */
	char filter[SYSCALL_FILTER_SIZE]; /* for the tracepoints of raw_syscalls */
};

/*
 * ARCH is as for syscall_name(). Fails with a usage error if SPEC names a call that the
 * architecture does not have.
 */
bool syscall_set_init(struct syscall_set *set, const struct trigger_spec *spec, const char *arch,
		      struct error *err);

enum syscall_use syscall_set_use(const struct syscall_set *set, bool compat, int64_t number);

#endif
