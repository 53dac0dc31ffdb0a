/* Copies the symbols out of a separate debug file, for a ring to keep. */
#ifndef SYMBOLS_DEBUG_SYMBOLS_H
#define SYMBOLS_DEBUG_SYMBOLS_H

#include "base/snapshot.h"

/*
 * Returns an ELF file that has the symbol table of OBJECT's debug file, but none of its DWARF. The
 * extent is empty if OBJECT is not stripped, or if this system has no such debug file. *SIZE is
 * the size of the symbols, or 0. If that exceeds MAX_SIZE, they are not read and the extent is
 * empty.
 */
struct extent debug_symbols_extract(const struct snapshot_object *object, uint64_t max_size,
				    uint64_t *size);

#endif
