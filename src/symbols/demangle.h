/* Demangles C++ and Rust names with libiberty. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include <stdbool.h>

/* Returns NAME demangled, or a plain copy if it is not mangled. The caller frees the result. */
char *demangle(const char *name, bool with_parameters);

#endif
