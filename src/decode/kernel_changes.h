/* Reads the records of changes to the kernel's code into the world. */
#ifndef DECODE_KERNEL_CHANGES_H
#define DECODE_KERNEL_CHANGES_H

#include "decode/world.h"

/* Takes the TEXT_POKE and KSYMBOL among RECORDS, which are by time. Read the mappings first. */
void kernel_changes_read(struct world *world, const struct bytes *records);

#endif
