/* C++ and Rust names, through libiberty. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include <stdbool.h>

/* A copy of NAME as people write it, or as it is if it is not mangled. The caller frees it. */
char *demangle(const char *name, bool with_parameters);

#endif
