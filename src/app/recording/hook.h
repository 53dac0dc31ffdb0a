/* --on-snapshot: a shell command, run for one snapshot after another on a thread of its own. */
#ifndef APP_RECORDING_HOOK_H
#define APP_RECORDING_HOOK_H

#include "app/control/log.h"
#include "store/ring/ring.h"

struct hook;

struct hook *hook_start(const char *command, const char *ring, struct log *log, struct error *err);

/* Never waits. If too many are queued, it says so in the log. */
void hook_submit(struct hook *hook, const struct summary *summary, const struct ring_saved *saved);

/* Gives the queued ones a while, leaves one that still runs to itself, and releases HOOK. */
void hook_finish(struct hook *hook);

#endif
