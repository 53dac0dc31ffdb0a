/* Starts threads that block every signal except faults, and wakes them through an eventfd. */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/*
 * The thread is called "auxtop-NAME" in ps and in the trace. NAME has at most 8 characters. Fails
 * if pthread_create() does.
 */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *context,
		  struct error *err);

/* Returns the number of CPUs that this process may run on. */
size_t thread_cores(void);

/* Permanently lowers the calling thread's priority, so that it slows the traced program less. */
void thread_lower_priority(void);

/*
 * Returns an eventfd, or -1 on failure. It is readable from wakeup_fd_signal() until the next
 * wakeup_fd_clear().
 */
int wakeup_fd_new(void);
void wakeup_fd_signal(int wakeup_fd);
void wakeup_fd_clear(int wakeup_fd);

#endif
