/* What the fuzz targets have in common. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

#include "base/snapshot.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Merges and saves two snapshots that were parsed from the same input, and frees them. */
void exercise(struct snapshot *snapshot, struct snapshot *copy);

#endif
