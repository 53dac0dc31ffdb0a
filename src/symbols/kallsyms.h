/* Parses a line of /proc/kallsyms: "ADDRESS TYPE NAME", optionally followed by "[MODULE]". */
#ifndef SYMBOLS_KALLSYMS_H
#define SYMBOLS_KALLSYMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct kallsyms_line {
	uint64_t address; /* 0 if the kernel hides it */
	char type;        /* the letter that nm would show */
	bool is_code;
	size_t name_start; /* offsets within the line */
	size_t name_end;
};

/* Parses the first line of TEXT. Returns false if it is malformed. */
bool kallsyms_read(const char *text, struct kallsyms_line *line);

#endif
