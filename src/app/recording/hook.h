/* --on-snapshot: runs a shell command for each snapshot in turn, from a separate thread. */
#ifndef APP_RECORDING_HOOK_H
#define APP_RECORDING_HOOK_H

#include <sys/types.h>

#include "app/control/log.h"
#include "store/ring/ring.h"

struct hook;

struct hook *hook_start(const char *command, const char *ring, struct log *log, struct error *err);

/* Queues a run without blocking. If the queue is full, it logs a warning and skips the run. */
void hook_submit(struct hook *hook, const struct summary *summary, const struct ring_saved *saved);

/*
 * Waits a limited time for the queued runs, and releases HOOK. A command that is still running is
 * left running.
 */
void hook_finish(struct hook *hook);

/*
 * These return whether PID is the command that HOOK is waiting for, and whether a recent run had
 * that SESSION. HOOK may be NULL.
 */
bool hook_is_running(struct hook *hook, pid_t pid);
bool hook_has_session(struct hook *hook, pid_t session);

#endif
