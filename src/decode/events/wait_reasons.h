/* Tells from the names in a stack what a thread was doing, and what woke it. */
#ifndef DECODE_EVENTS_WAIT_REASONS_H
#define DECODE_EVENTS_WAIT_REASONS_H

#include "decode/events/wait.h"
#include "decode/machine/wait_log.h"

/* Skips the prefixes of glibc's internal aliases: "__GI___libc_read" is "read". */
const char *library_name(const char *name);

/* Either stack may be NULL in each of these. */

/* Returns the system call that the thread was in, or NULL. It is valid as long as the stacks. */
const char *reason_syscall(const struct stack *kernel, const struct stack *user);

/* For a thread that blocked. SYSCALL may be NULL. Returns CAUSE_BLOCKED if nothing says more. */
enum cause_kind reason_of_wait(const struct stack *kernel, const char *syscall);

/* For a sample on the CPU: CAUSE_RUNNING, CAUSE_FAULT or CAUSE_INTERRUPT. */
enum cause_kind reason_of_sample(const struct stack *kernel);

/* KERNEL is the stack of the wake-up, and WAITED the site of the wait that it ended. */
enum waker_kind reason_of_waking(const struct stack *kernel, enum wake_context context,
				 const struct wait_site *waited);

/* What a wait of kind CAUSE_LOCK was for. */
enum lock_use {
	USE_LOCK,
	USE_JOIN,
	USE_CONDITION,
	USE_BARRIER,
	USE_SEMAPHORE,
	USE_FUTEX, /* and the stack does not say what for */
};

enum lock_use reason_lock_use(const char *syscall, const struct stack *user);

/*
 * Returns whether a thread that waits at SITE is held up in its work. If not, it may just as well
 * be waiting for work.
 */
bool reason_holds_up(const struct wait_site *site);

#endif
