/* The PID namespace that auxtop runs in. */
#ifndef BASE_PID_NAMESPACE_H
#define BASE_PID_NAMESPACE_H

#include <stdbool.h>

/*
 * Returns whether it is the root one, whose thread IDs are those in tracepoints and hardware trace.
 * Also returns true if /proc does not say.
 */
bool in_root_pid_namespace(void);

#endif
