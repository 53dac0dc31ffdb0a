/* Finds the bounds of functions in .eh_frame, which survives stripping. */
#ifndef SYMBOLS_EH_FRAME_H
#define SYMBOLS_EH_FRAME_H

#include "symbols/elf_tables.h"

/* Calls VISIT with a SYMBOL_UNNAMED for each entry (FDE). Entries that are damaged are skipped. */
void eh_frame_visit(Elf *elf, void (*visit)(void *context, const struct symbol *symbol),
		    void *context);

#endif
