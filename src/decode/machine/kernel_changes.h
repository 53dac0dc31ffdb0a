/* Adds the recorded changes of the kernel's code to the machine state. */
#ifndef DECODE_MACHINE_KERNEL_CHANGES_H
#define DECODE_MACHINE_KERNEL_CHANGES_H

#include "decode/machine/machine_state.h"

/*
 * Processes the TEXT_POKE and KSYMBOL records in RECORDS, which must be sorted by time. Call it
 * after the mappings have been read.
 */
void kernel_changes_read(struct machine_state *machine, const struct bytes *records);

#endif
