/* Finds a function by name, for an address filter. */
#ifndef SYMBOLS_SYMBOL_LOOKUP_H
#define SYMBOLS_SYMBOL_LOOKUP_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
	OCCURRENCE_ONLY = -1,  /* the name must be unique */
	OCCURRENCE_GLOBAL = 0, /* the global one; N > 0 selects the Nth by address */
};

struct code_range {
	uint64_t start; /* an offset in the file, or a kernel address */
	uint64_t size;
};

/*
 * Searches the ELF file at PATH, or the kernel if PATH is NULL. Fails if the symbols cannot be
 * read, or if NAME is missing or ambiguous. The error suggests a similar name if there is one.
 */
bool symbol_lookup(const char *path, const char *name, int occurrence, struct code_range *range,
		   struct error *err);

#endif
