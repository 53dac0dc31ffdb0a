/* An executable or a library, read for its functions and its code. */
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
	bool loads_more; /* it calls dlopen, or runs other programs */
};

/*
 * Reads the symbols of the file FD and of its debug file, which is searched for by build ID and
 * near PATH. Takes ownership of FD. Fails if it is not an ELF file; call program_close() either
 * way.
 */
bool program_open(struct program *program, int fd, const char *path, struct error *err);
void program_close(struct program *program);

/* Where ADDRESS lies in the file. False if it does not. */
bool program_offset(const struct program *program, uint64_t address, uint64_t *offset);

/* Copies up to SIZE bytes of code from ADDRESS, and returns how many. */
size_t program_read(const struct program *program, uint64_t address, void *out, size_t size);

/* The function that ADDRESS lies in, or NULL. */
const struct symbol *program_function_at(const struct program *program, uint64_t address);

/* The program's own function that the loader will put into the table entry at SLOT, or 0. */
uint64_t program_slot_target(const struct program *program, uint64_t slot);

#endif
