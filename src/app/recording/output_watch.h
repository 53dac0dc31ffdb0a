/* Keeps a terminal or a pipe that takes no output from preventing the process's exit. */
#ifndef APP_RECORDING_OUTPUT_WATCH_H
#define APP_RECORDING_OUTPUT_WATCH_H

#include "base/error.h"

struct output_watch;

/*
 * Starts a watchdog thread. Once STOPPING_FD is readable or output_watch_begin() is called, a
 * standard output or error that stays blocked for two seconds is replaced by /dev/null, and the
 * calling thread's write is interrupted. If a terminal was replaced, the watchdog then calls
 * RESTORE, which may be NULL. Returns NULL if a thread or an fd cannot be created.
 */
struct output_watch *output_watch_start(int stopping_fd, void (*restore)(void), struct error *err);

/* Starts the watch now, whether or not STOPPING_FD is readable. */
void output_watch_begin(struct output_watch *watch);

/* Ends the thread and releases WATCH, which may be NULL. */
void output_watch_stop(struct output_watch *watch);

#endif
