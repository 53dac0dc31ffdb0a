/* What an ELF file's tables say of its code, read through libelf. */
#ifndef SYMBOLS_ELF_TABLES_H
#define SYMBOLS_ELF_TABLES_H

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_RESOLVER, /* picks a function's variant when the program is loaded */
	SYMBOL_LABEL,    /* in code, but of no type: assembly often has nothing else */
	SYMBOL_STUB,     /* an entry of a procedure linkage table */
	SYMBOL_IMPORT,   /* another file's */
	SYMBOL_DATA,
};

struct symbol {
	uint64_t address;
	uint64_t size;    /* 0 if the file does not say */
	const char *name; /* as the file spells it; holds as long as the file is open */
	uint32_t room;    /* from ADDRESS to the end of its section */
	uint8_t kind;
	uint8_t binding; /* STB_* */
};

/* Calls VISIT for each named symbol in .symtab and .dynsym, so some come twice. ELF may be NULL. */
void elf_visit_symbols(Elf *elf, void (*visit)(void *context, const struct symbol *symbol),
		       void *context);

/* Of COUNT symbols in order of address, the last that starts by ADDRESS, if it covers that. */
const struct symbol *symbol_at(const struct symbol *symbols, size_t count, uint64_t address);

/* A place that the loader fills. */
struct relocation {
	uint64_t address;
	uint32_t type;        /* R_* */
	bool for_stub;        /* it is in .rela.plt, whose order is that of the stubs */
	struct symbol symbol; /* its name is NULL if there is none */
};

void elf_visit_relocations(Elf *elf,
			   void (*visit)(void *context, const struct relocation *relocation),
			   void *context);

/* Empty if it has none. */
const char *elf_section_name(Elf *elf, Elf_Scn *section);

/* Bytes that the file holds for a range of its addresses. */
struct elf_segment {
	uint64_t address;
	uint64_t offset;
	uint64_t size;
};

struct elf_segments {
	struct elf_segment *all; /* the caller frees them */
	size_t count;
};

/* Those that are loaded, cut to what a file of FILE_SIZE has. */
struct elf_segments elf_read_segments(Elf *elf, uint64_t file_size);

/* Returns how many bytes lie from ADDRESS on, and where in *OFFSET; 0 if it is not in the file. */
uint64_t elf_segments_locate(const struct elf_segments *segments, uint64_t address,
			     uint64_t *offset);

#endif
