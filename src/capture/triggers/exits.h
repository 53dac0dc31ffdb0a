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
	/* The first instruction is also a return or a loop target, so calls cannot be timed. */
	bool entry_ambiguous;
	bool has_calls;
	/*
	 * A Go function starts by checking its stack. If that must grow, or the goroutine is to be
	 * preempted, it calls the runtime and then jumps back to its entry. RESTART is that jump,
	 * and BODY the first instruction after the check. Both are 0 if there is no such jump.
	 */
	uint64_t restart;
	uint64_t body;
};

/*
 * Finds the exits of FUNCTION, following direct tail calls. It fails with the reason rather than
 * miss an exit or return an address that may be inside an instruction, where a probe would corrupt
 * the program.
 */
bool exits_find(const struct program *program, const struct symbol *function, struct exits *exits,
		struct error *err);

#endif
