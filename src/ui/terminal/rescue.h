/*
 * Gives the terminal back where curses cannot: on a fatal signal, on exit() from anywhere, and
 * when the terminal takes no output although the program is to end. Its state is the process's,
 * since signal handlers need it.
 */
#ifndef UI_TERMINAL_RESCUE_H
#define UI_TERMINAL_RESCUE_H

#include <stdbool.h>

#include "base/error.h"

enum {
	RESCUE_RESET_SIZE = 128
};

/*
 * Remembers the terminal's modes. Once STOPPING_FD is readable or rescue_begin_ending is called,
 * a terminal that stays blocked for two seconds is replaced by /dev/null, and the calling thread
 * is freed from its write. Fails if no thread or descriptor is to be had.
 */
bool rescue_start(int stopping_fd, struct error *err);

/* The bytes that end full-screen mode. */
void rescue_set_reset(const char *reset_sequence);

/* Says whether the terminal is in full-screen mode, and so would need restoring. */
void rescue_arm(bool armed);

void rescue_begin_exit(void);
void rescue_stop(void);

#endif
