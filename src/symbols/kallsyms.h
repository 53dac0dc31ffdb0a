/* A line of the kernel's list of symbols: "ADDRESS TYPE NAME", and then perhaps "[MODULE]". */
#ifndef SYMBOLS_KALLSYMS_H
#define SYMBOLS_KALLSYMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct kallsyms_line {
	uint64_t address; /* 0 if the kernel hides it */
	char type;        /* as nm has it */
	bool is_code;
	size_t name_start; /* within the line */
	size_t name_end;
};

/* Reads TEXT up to its first line end. False if that is not such a line. */
bool kallsyms_read(const char *text, struct kallsyms_line *line);

#endif
