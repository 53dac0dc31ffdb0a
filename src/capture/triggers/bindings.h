/* Finds out which code the dynamic loader has bound a name to, in one process. */
#ifndef CAPTURE_TRIGGERS_BINDINGS_H
#define CAPTURE_TRIGGERS_BINDINGS_H

#include "capture/system/code_map.h"
#include "symbols/program.h"

/*
 * A library can define several versions of a function. Returns whether SYMBOL of PROGRAM is one
 * that the files in MAP import. If they import none, the default version counts as used.
 */
bool binding_is_used(const struct code_map *map, const struct program *program,
		     const struct symbol *symbol);

/* The implementation that an IFUNC's resolver has chosen. Later kinds are more definite. */
struct binding {
	enum binding_kind {
		BINDING_PENDING,    /* no file of the process has bound it yet */
		BINDING_UNREADABLE, /* this user may not read the process's memory */
		BINDING_ELSEWHERE,  /* it is not the start of a function of the same file */
		BINDING_VDSO,
		BINDING_FOUND,
	} kind;
	uint64_t address;                     /* in the file or in the vdso, if it is in either */
	const struct mapping_record *mapping; /* the part of MAP that contains it */
};

/*
 * Reads the choice of RESOLVER from the GOT entries of the files in MAP. MAPPING is one of
 * PROGRAM's. The process can write any value there, so the address is checked against the file.
 */
struct binding binding_of_ifunc(const struct code_map *map, const struct program *program,
				const struct mapping_record *mapping,
				const struct symbol *resolver);

#endif
