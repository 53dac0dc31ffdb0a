/* What is known of particular JITs: how they name code, and how to make them write a map. */
#ifndef SYMBOLS_JIT_NAMES_H
#define SYMBOLS_JIT_NAMES_H

#include <stdbool.h>

/*
 * Returns NAME without the marks that tell which compiler tier made the code, so that all copies of
 * a function have one name. The caller frees it.
 */
char *jit_function_name(const char *name);

struct jit_runtime {
	const char *remedy; /* how to get a map */
	/* Without a map it generates no code, so there is no unnamed code to point out. */
	bool interprets;
	bool buffers_dump; /* its jitdump lags far behind while it runs */
};

/* Returns the runtime that the executable or library at PATH belongs to, or NULL. */
const struct jit_runtime *jit_runtime_of(const char *path);

#endif
