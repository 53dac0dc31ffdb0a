/* Finds out from DWARF whether the compiler has inlined a function. */
#ifndef SYMBOLS_INLINING_H
#define SYMBOLS_INLINING_H

#include "symbols/program.h"

/*
 * Returns the name of a function into which NAME was inlined, which the caller frees. It searches
 * the compilation unit of ADDRESS, or all of them if ADDRESS is 0. Returns NULL if there is none,
 * if the program has no DWARF, or if it has too much to read in about a second.
 */
char *inlining_find_caller(const struct program *program, const char *name, uint64_t address);

#endif
