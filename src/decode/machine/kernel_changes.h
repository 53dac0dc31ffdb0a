/* Reads the records of changes to the kernel's code into the world. */
#ifndef DECODE_MACHINE_KERNEL_CHANGES_H
#define DECODE_MACHINE_KERNEL_CHANGES_H

#include "decode/machine/machine_state.h"

/* Takes the TEXT_POKE and KSYMBOL among RECORDS, which are by time. Read the mappings first. */
void kernel_changes_read(struct machine_state *machine, const struct bytes *records);

#endif
