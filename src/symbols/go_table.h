/*
 * Reads the function table (pclntab) that Go's runtime needs, and that stripping therefore keeps.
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

enum go_abi {
	GO_ABI_NONE,      /* it is not Go code */
	GO_ABI_OLD,       /* built before Go 1.18 */
	GO_ABI_REGISTERS, /* the arguments and the goroutine are in registers */
};

/* Returns the calling convention of the code at ADDRESS. */
enum go_abi go_table_abi(Elf *elf, uint64_t address);

/* Returns NULL if ELF has no table. The result points into ELF's data. Release it with free(). */
struct go_table *go_table_open(Elf *elf);

/*
 * Returns how far the function at ADDRESS has lowered the stack pointer when it gets there, or
 * UNKNOWN if that is not Go code.
 */
uint64_t go_table_frame_size(const struct go_table *table, uint64_t address);

#endif
