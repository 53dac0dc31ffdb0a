/* The running kernel's symbols and code, in the form that `perf record --kcore` keeps them. */
#ifndef STORE_RING_KERNEL_COPY_H
#define STORE_RING_KERNEL_COPY_H

#include <stdbool.h>

#include "base/digest.h"
#include "base/error.h"
#include "base/snapshot.h"

/*
 * What tells this boot, with the modules loaded now, from any other. False if it is not BOOT.
 * Unless RECORDING is NULL, the digest also differs from that of any other recording.
 */
bool kernel_digest(const char *boot, const char *recording, struct digest *digest);

/*
 * Fills KERNEL's contents and modules. Fails if the kernel hides its addresses from this user.
 * Release the extents either way.
 */
bool kernel_copy_symbols(struct snapshot_object *kernel, struct error *err);

/* Fills KERNEL's text, which is read only when its extent is. It needs the symbols. */
bool kernel_copy_text(struct snapshot_object *kernel, struct error *err);

#endif
