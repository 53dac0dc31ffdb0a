/*
 * Restores the terminal when curses cannot: on a fatal signal, on exit() from anywhere, and when
 * the terminal is blocked while the program is exiting. The state is global, because signal
 * handlers need it.
 */
#ifndef UI_TERMINAL_RESCUE_H
#define UI_TERMINAL_RESCUE_H

#include <stdbool.h>

#include "base/error.h"

enum {
	RESCUE_RESET_SIZE = 128
};

/*
 * Saves the terminal's modes and starts a watchdog thread. Once STOPPING_FD is readable or
 * rescue_begin_exit() is called, a terminal that stays blocked for two seconds is replaced by
 * /dev/null, and the calling thread's write is interrupted. Fails if the modes cannot be read, or
 * if a thread or an fd cannot be created.
 */
bool rescue_start(int stopping_fd, struct error *err);

/* Sets the escape sequence that leaves full-screen mode. */
void rescue_set_reset(const char *reset_sequence);

/* Records whether the terminal is in full-screen mode and therefore needs restoring. */
void rescue_arm(bool armed);

void rescue_begin_exit(void);
void rescue_stop(void);

#endif
