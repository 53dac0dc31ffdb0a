/* An executable or library on this system, opened to place probes or address filters in it. */
#ifndef SYMBOLS_PROGRAM_H
#define SYMBOLS_PROGRAM_H

#include "base/error.h"
#include "symbols/file_search.h"
#include "symbols/symbol_table.h"

struct program {
	struct elf_file file, debug;
	unsigned machine; /* EM_* */
	struct symbol_table symbols;
	struct elf_segments segments;
	bool loads_more;          /* it imports dlopen or a function that runs other programs */
	bool stripped;            /* no .symtab was found, so only exported functions have names */
	struct symbol *resolvers; /* the IFUNC symbols */
	size_t resolver_count;
	char untrusted_debug[256]; /* a debug file that was not used because of its owner, or "" */
};

/*
 * Reads the symbols of the file FD and of its debug file, which is searched for by build ID and
 * near PATH. Takes ownership of FD. Fails if it is not an ELF file; call program_close() either
 * way.
 */
bool program_open(struct program *program, int fd, const char *path, struct error *err);

/*
 * Like program_open(), but a wrong symbol would make a probe corrupt the code, so it checks who
 * owns the debug file. It also looks under ROOT, the process's root folder, unless that is NULL.
 */
bool program_open_for_probes(struct program *program, int fd, const char *path, const char *root,
			     struct error *err);
void program_close(struct program *program);

/* Converts ADDRESS to a file offset. Returns false if the address is not in the file. */
bool program_offset(const struct program *program, uint64_t address, uint64_t *offset);

/* Copies up to SIZE bytes of code from ADDRESS, and returns how many. */
size_t program_read(const struct program *program, uint64_t address, void *out, size_t size);

/* Returns the function, named or not, whose declared size covers ADDRESS, or NULL. */
const struct symbol *program_function_at(const struct program *program, uint64_t address);

/*
 * Returns the address of the function that the loader will store in the GOT entry at SLOT, or 0 if
 * this file does not define that function.
 */
uint64_t program_slot_target(const struct program *program, uint64_t slot);

/* Returns whether a symbol or the unwind table says that a function starts at ADDRESS. */
bool program_starts_function(const struct program *program, uint64_t address);

bool program_in_plt(const struct program *program, uint64_t address);

#endif
