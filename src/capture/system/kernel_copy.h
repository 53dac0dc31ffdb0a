/* Copies the running kernel's symbols and code, in the form that `perf record --kcore` uses. */
#ifndef CAPTURE_SYSTEM_KERNEL_COPY_H
#define CAPTURE_SYSTEM_KERNEL_COPY_H

#include "base/snapshot.h"

/* Lets the store read the running kernel through SNAPSHOT's kernel object. Reads nothing yet. */
void kernel_copy_attach(struct snapshot *snapshot);

#endif
