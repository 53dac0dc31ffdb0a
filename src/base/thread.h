/* Threads that leave all signals but their own faults to the main one, and how to wake them. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* NAME, of at most 8 characters, follows "auxtop-" in ps and in the trace. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context,
		  struct error *err);

/* How many CPUs this process may run on. */
size_t thread_cores(void);

/* Lowers the calling thread's priority for good, so that its work spares the traced program. */
void thread_lower_priority(void);

/* A descriptor that can be polled: readable from a ring until the next clear. -1 on failure. */
int wakeup_fd_new(void);
void wakeup_fd_signal(int wakeup_fd);
void wakeup_fd_clear(int wakeup_fd);

#endif
