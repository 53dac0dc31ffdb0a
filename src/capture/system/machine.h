/* Describes this machine, for the header of a perf.data file. */
#ifndef CAPTURE_SYSTEM_MACHINE_H
#define CAPTURE_SYSTEM_MACHINE_H

#include "base/snapshot.h"

/* Fills in the machine and the boot ID of SNAPSHOT. It reads many small files in /sys and /proc. */
void machine_describe(struct snapshot *snapshot);

#endif
