/* Merges several snapshots into one in which no byte appears twice. */
#ifndef STORE_MERGE_H
#define STORE_MERGE_H

#include <stdbool.h>

#include "base/error.h"
#include "base/snapshot.h"

struct merger;

struct merger *merger_new(void);

/*
 * Takes ownership of SNAPSHOT, even on failure. Add snapshots oldest first. Two recordings can be
 * merged only if one followed the other in the same boot, with the same events, options and
 * buffers.
 */
bool merger_add(struct merger *merger, struct snapshot *snapshot, struct error *err);

/* Frees the merger and returns the result. A single snapshot is unchanged; none gives NULL. */
struct snapshot *merger_finish(struct merger *merger);

#endif
