/*
 * Stops CMD at its entry point, where its libraries are mapped but none of its own code has run.
 * Probes can then be set before the first call. This uses a temporary ptrace breakpoint.
 */
#ifndef APP_RECORDING_ENTRY_HOLD_H
#define APP_RECORDING_ENTRY_HOLD_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * Attaches to the child before its exec. Returns false if it cannot be held, in which case it runs
 * normally.
 */
bool entry_hold_begin(pid_t child, const char *program);

/*
 * Call it after the exec. Returns when the child has stopped at its entry point, or as close to it
 * as possible, or has ended.
 */
void entry_hold_reach(pid_t child);

void entry_hold_end(pid_t child);

#endif
