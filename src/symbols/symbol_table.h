/* Symbol tables, built from ELF files, kallsyms and the perf-PID.map files that JITs write. */
#ifndef SYMBOLS_SYMBOL_TABLE_H
#define SYMBOLS_SYMBOL_TABLE_H

#include "symbols/elf_tables.h"

struct symbol_table {
	/*
	 * For naming an address: the preferred symbol of each, sorted and without overlaps. Only
	 * this list has the unnamed functions.
	 */
	struct symbol *symbols;
	size_t count;
	/*
	 * For finding a name and placing probes: every function with all its aliases, sorted by
	 * address. Sizes are those that the file declares, never estimates. Empty for a JIT map.
	 */
	struct symbol *functions;
	size_t function_count;
	Elf *embedded;         /* the file in .gnu_debugdata, or NULL */
	char *text;            /* the text or embedded file that the names point into, or NULL */
	size_t bad_lines;      /* malformed lines of that text, which were skipped */
	size_t first_bad_line; /* counted from 1 */
};

/*
 * DEBUG is the separate debug file, or NULL. Both files must stay open while the table is in use.
 */
struct symbol_table symbol_table_of_elf(Elf *file, Elf *debug);

/* Both take ownership of TEXT, which is NUL-terminated. If it is NULL, the table is empty. */
struct symbol_table symbol_table_of_kallsyms(char *text);
struct symbol_table symbol_table_of_jit_map(char *text);

/* Whether code in a mapping of this name is JIT code, whose symbols are in /tmp/perf-PID.map. */
bool is_jit_mapping(const char *path);

/* Returns the spelling of a function without a symbol, "postgres+0x2f1a40". The caller frees it. */
char *unnamed_function_label(const char *path, uint64_t address);

void symbol_table_free(struct symbol_table *table);

#endif
