/* Tells a title that a process has written over its arguments from an ordinary command line. */
#ifndef CAPTURE_SYSTEM_PROC_TITLE_H
#define CAPTURE_SYSTEM_PROC_TITLE_H

#include <stdbool.h>
#include <stdint.h>

enum {
	PROC_TITLE_SIZE = 256
};

/*
 * Sets TITLE to the start of the title, or to "" for an ordinary command line. Returns false if
 * that is unknown, as when the process has exited. It can block for as long as the process's
 * memory is locked or swapped out.
 */
bool proc_title(int32_t pid, char title[PROC_TITLE_SIZE]);

#endif
