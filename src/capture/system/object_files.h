/* Opens the files that a process maps, as that process sees them. These calls may block on I/O. */
#ifndef CAPTURE_SYSTEM_OBJECT_FILES_H
#define CAPTURE_SYSTEM_OBJECT_FILES_H

#include <stdint.h>

#include "base/record.h"
#include "symbols/program.h"

/* Each returns a descriptor of a regular file, or -1. */

/*
 * Opens the file that was mapped, even if it is deleted or in a container. It never opens a newer
 * file at the same path.
 */
int object_file_open(const struct mapping_record *mapping);

/* Where a process would write its perf-PID.map. It stays usable after the process has ended. */
struct jit_map_folder {
	int fd; /* the process's /tmp, or -1 if the process is gone; the caller closes it */
	int64_t inner_pid;
	int64_t user;
};

struct jit_map_folder object_file_find_jit_folder(int32_t pid);

/* Opens the map in FOLDER, if the process's user or root owns it. */
int object_file_open_jit_map(const struct jit_map_folder *folder);

/* For a process that ended unseen: opens the map in our /tmp, if our user or root owns it. */
int object_file_open_own_jit_map(int32_t pid);

/* Opens a copy of the vdso of 64-bit processes. */
int object_file_open_vdso(void);

/*
 * Reads the symbols of FD, the file of MAPPING, as program_open_for_probes() does. Takes ownership
 * of FD, which may be -1. Call program_close() even if it fails.
 */
bool object_file_open_program(struct program *program, const struct mapping_record *mapping,
			      int fd);

#endif
