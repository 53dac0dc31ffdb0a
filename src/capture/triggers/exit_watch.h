/* Detects the exit of a process that is not our child, and gets its status if possible. */
#ifndef CAPTURE_TRIGGERS_EXIT_WATCH_H
#define CAPTURE_TRIGGERS_EXIT_WATCH_H

#include <stdint.h>

enum {
	EXIT_STATUS_UNKNOWN = -1
};

/* Returns a pidfd, which becomes readable when the process exits, or -1. */
int exit_watch_open(int32_t pid);

/*
 * Returns the status in the format of waitpid(). Before Linux 6.15, it returns EXIT_STATUS_UNKNOWN
 * if the parent has already reaped the process.
 */
int exit_watch_status(int fd, int32_t pid);

#endif
