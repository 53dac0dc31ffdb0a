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

/* Opens the process's perf-PID.map, if the process's user or root owns it. */
int object_file_open_jit_map(int32_t pid);

/* Opens a copy of the vdso of 64-bit processes. */
int object_file_open_vdso(void);

/*
 * Reads the symbols of FD, the file of MAPPING, as program_open_for_probes() does. Takes ownership
 * of FD, which may be -1. Call program_close() even if it fails.
 */
bool object_file_open_program(struct program *program, const struct mapping_record *mapping,
			      int fd);

#endif
