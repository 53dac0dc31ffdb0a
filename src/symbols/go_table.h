/* Reads the function table (pclntab) that Go's runtime needs, and that stripping therefore keeps.
 */
#ifndef SYMBOLS_GO_TABLE_H
#define SYMBOLS_GO_TABLE_H

#include "symbols/elf_tables.h"

/*
 * Calls VISIT for each function of a program built by Go 1.2 or later. Does nothing for any other
 * file. Entries that are damaged are skipped.
 */
void go_table_visit(Elf *elf, void (*visit)(void *context, const struct symbol *symbol),
		    void *context);

#endif
