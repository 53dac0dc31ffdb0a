/* Reads the symbols, relocations and segments of an ELF file with libelf. */
#ifndef SYMBOLS_ELF_TABLES_H
#define SYMBOLS_ELF_TABLES_H

#include <libelf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_RESOLVER, /* an IFUNC resolver, which picks an implementation at load time */
	SYMBOL_LABEL,    /* an untyped symbol in code, which is common in assembly */
	SYMBOL_STUB,     /* a PLT entry */
	SYMBOL_UNNAMED,  /* a function of which only the bounds are known; its name is "" */
	SYMBOL_IMPORT,   /* defined in another file */
	SYMBOL_DATA,
};

struct symbol {
	uint64_t address;
	uint64_t size;     /* 0 if the file gives no size */
	const char *name;  /* not demangled; valid while the file is open */
	uint32_t max_size; /* the bytes from ADDRESS to the end of its section */
	uint8_t kind;
	uint8_t binding; /* STB_* */
	bool is_part;    /* SYMBOL_UNNAMED: the compiler has split it off another function */
};

/* Calls VISIT for each named symbol in .symtab and .dynsym, so some come twice. ELF may be NULL. */
void elf_visit_symbols(Elf *elf, void (*visit)(void *context, const struct symbol *symbol),
		       void *context);

/* One entry of .dynsym, which the file either defines or imports. */
struct versioned_symbol {
	struct symbol symbol;
	const char *version; /* such as "GLIBC_2.14", or NULL */
	bool is_old;         /* it is defined only for programs that were linked long ago */
};

/* Returns the entries of .dynsym that are called NAME. The caller frees them. */
struct versioned_symbol *elf_symbol_versions(Elf *elf, const char *name, size_t *count);

/*
 * SYMBOLS must be sorted by address. Returns the last one that starts at or before ADDRESS, or NULL
 * if that one does not contain ADDRESS.
 */
const struct symbol *symbol_at(const struct symbol *symbols, size_t count, uint64_t address);

/* A dynamic relocation: an address that the loader fills in. */
struct relocation {
	uint64_t address;
	uint32_t type;        /* R_* */
	bool for_stub;        /* it is in .rela.plt, which has the order of the PLT */
	struct symbol symbol; /* its name is NULL if the relocation has no symbol */
	uint64_t addend;
};

void elf_visit_relocations(Elf *elf,
			   void (*visit)(void *context, const struct relocation *relocation),
			   void *context);

/* Returns an empty string if the section has no name. */
const char *elf_section_name(Elf *elf, Elf_Scn *section);

/* Returns NULL if there is no such section. */
Elf_Scn *elf_find_section(Elf *elf, const char *name);

/* The part of a PT_LOAD segment that is stored in the file. */
struct elf_segment {
	uint64_t address;
	uint64_t offset;
	uint64_t size;
};

struct elf_segments {
	struct elf_segment *all; /* the caller frees them */
	size_t count;
};

/* Returns the PT_LOAD segments, truncated to FILE_SIZE. */
struct elf_segments elf_read_segments(Elf *elf, uint64_t file_size);

/*
 * Stores the file offset of ADDRESS in *OFFSET, and returns how many bytes of its segment follow.
 * Returns 0 if the address is not in the file.
 */
uint64_t elf_segments_locate(const struct elf_segments *segments, uint64_t address,
			     uint64_t *offset);

#endif
