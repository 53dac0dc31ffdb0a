/* Finds the other processes that have perf buffers mapped. */
#ifndef CAPTURE_SYSTEM_HOLDERS_H
#define CAPTURE_SYSTEM_HOLDERS_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Writes a list such as "perf (pid 12), ..." to OUT. With AUX_ONLY, it lists only processes that
 * map an AUX area. The list is empty if none is visible to this user.
 */
void holders_describe(bool aux_only, char *out, size_t size);

#endif
