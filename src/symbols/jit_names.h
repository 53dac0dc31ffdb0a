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

/* A function that runs all interpreted code, so that its frames stand for unnamed functions. */
struct interpreter {
	const char *function;
	const char *language;
	const char *remedy; /* a sentence on how to get the names */
	/* It calls no compiled code of the program, but many small functions of its own. */
	bool has_no_jit;
};

/* Returns the interpreter whose function has this NAME, or NULL. NAME may be NULL. */
const struct interpreter *interpreter_named(const char *name);

/*
 * Returns whether NAME is a part of an engine that only passes control on or performs one step of
 * its caller, and so says nothing about what a program does. NAME may be NULL.
 */
bool is_engine_stub(const char *name);

#endif
