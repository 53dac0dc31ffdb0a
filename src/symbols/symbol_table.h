/* Names for addresses, from ELF files, kallsyms and the maps that JITs write. */
#ifndef SYMBOLS_SYMBOL_TABLE_H
#define SYMBOLS_SYMBOL_TABLE_H

#include "symbols/elf_tables.h"

/* In order of address. None overlaps another, so symbol_at finds any. */
struct symbol_table {
	struct symbol *symbols;
	size_t count;
	char *text;            /* that the names point into, or NULL */
	size_t bad_lines;      /* of that text, which were left out */
	size_t first_bad_line; /* counted from 1 */
};

/* DEBUG, the file's separate debug file, may be NULL. Both must stay open. */
struct symbol_table symbol_table_of_elf(Elf *file, Elf *debug);

/* Both take over TEXT, which is terminated, or NULL. */
struct symbol_table symbol_table_of_kallsyms(char *text);
struct symbol_table symbol_table_of_jit_map(char *text);

void symbol_table_free(struct symbol_table *table);

#endif
