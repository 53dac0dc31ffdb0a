/* Names for addresses, from ELF files, kallsyms and the maps that JITs write. */
#ifndef DECODE_SYMBOL_TABLE_H
#define DECODE_SYMBOL_TABLE_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"

struct symbol {
	uint64_t address;
	uint64_t size;
	const char *name; /* as the file spells it */
	uint32_t rank;    /* of several at one address, the highest stays */
	bool stub;        /* an entry of a procedure linkage table */
	bool sized;       /* else SIZE is only the most that it can be */
	struct function *function;
};

/* Start with { 0 }, add, then sort. Names point into what was added, which must stay. */
struct symbol_table {
	struct symbol *symbols;
	size_t count;
	char *text;
	struct map inlined; /* functions with no symbol, by the hash of their names */
};

void symbol_table_add_elf(struct symbol_table *table, Elf *elf);

/* Both take over TEXT, which is terminated. */
void symbol_table_add_kallsyms(struct symbol_table *table, char *text);
void symbol_table_add_jit_map(struct symbol_table *table, char *text);

void symbol_table_sort(struct symbol_table *table);

/* NULL if no symbol covers ADDRESS. */
struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);

void symbol_table_free(struct symbol_table *table);

#endif
