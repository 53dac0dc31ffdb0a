/* Finds one function by name, to tell the kernel where it is. */
#ifndef SYMBOLS_SYMBOL_LOOKUP_H
#define SYMBOLS_SYMBOL_LOOKUP_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum {
	OCCURRENCE_ONLY = -1,  /* the name must be unique */
	OCCURRENCE_GLOBAL = 0, /* the global one; from 1 up, that occurrence by address */
};

struct code_range {
	uint64_t start; /* an offset in the file, or a kernel address */
	uint64_t size;
};

/* Looks in the ELF file at PATH, or in the kernel if that is NULL. A miss suggests a near name. */
bool symbol_lookup(const char *path, const char *name, int occurrence, struct code_range *range,
		   struct error *err);

#endif
