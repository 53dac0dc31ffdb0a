/*
 * The files that traced processes have mapped. A background thread opens each file as soon as it is
 * seen and keeps it open, so that a snapshot can read it after the process has ended or the file is
 * deleted.
 */
#ifndef CAPTURE_TASKS_OBJECTS_H
#define CAPTURE_TASKS_OBJECTS_H

#include <stdint.h>

#include "base/snapshot.h"

/* How long the files of a mapping or process that has ended stay open. */
#define HOLD_FILE_NS (120 * NS_PER_S)

/* These fields never change. */
struct object {
	uint64_t key;
	char *path;
	uint64_t device;
	uint64_t inode;
	uint64_t inode_generation;
};

struct objects;

/* Returns NULL and fills ERR if the thread cannot be started. */
struct objects *objects_new(struct error *err);
void objects_free(struct objects *objects);

/* The capture thread calls the next three functions. None of them blocks on a disk. */

/*
 * Returns the object that MAPPING maps. It is valid until an objects_sweep with no objects_keep
 * before it.
 */
const struct object *objects_note(struct objects *objects, const struct mapping_record *mapping);

/* Keeps OBJECT through the next sweep. With HOLD, its file stays open too. */
void objects_keep(struct objects *objects, const struct object *object, bool hold);
/* Frees the objects, and closes the files, that were not kept since the last sweep. */
void objects_sweep(struct objects *objects);

/*
 * Adds the build IDs and contents of SNAPSHOT's objects. It may block on a disk, so the disk writer
 * calls it.
 */
void objects_complete(struct objects *objects, struct snapshot *snapshot);

#endif
