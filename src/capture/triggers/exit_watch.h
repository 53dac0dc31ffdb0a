/* Learns when, and if it can be known how, a process that is not our child ends. */
#ifndef CAPTURE_TRIGGERS_EXIT_WATCH_H
#define CAPTURE_TRIGGERS_EXIT_WATCH_H

#include <stdint.h>

enum {
	EXIT_STATUS_UNKNOWN = -1
};

/* A descriptor that can be read once the process has ended, or -1. */
int exit_watch_open(int32_t pid);

/* Its status as waitpid gives it, or EXIT_STATUS_UNKNOWN if its parent was quicker on an older
 * kernel.
 */
int exit_watch_status(int fd, int32_t pid);

#endif
