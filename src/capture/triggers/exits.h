/* Finds the instructions through which a function returns, by disassembling it. */
#ifndef CAPTURE_TRIGGERS_EXITS_H
#define CAPTURE_TRIGGERS_EXITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "symbols/program.h"

enum {
	MAX_EXITS = 48
};

struct exits {
	uint64_t addresses[MAX_EXITS];
	size_t count;
	uint64_t authenticated; /* an exit that is arm64's retaa or retab, or 0 */
	bool entry_unclear; /* its first instruction does not only begin calls, so nothing can time
			       it */
};

/*
 * Follows direct tail calls. Fails, saying why, rather than miss an exit or name a place that may
 * not start an instruction: a probe there would break the program.
 */
bool exits_find(const struct program *program, const struct symbol *function, struct exits *exits,
		struct error *err);

#endif
