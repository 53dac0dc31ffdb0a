/* Disassembles x86-64 and arm64 code with Capstone. */
#ifndef SYMBOLS_DISASSEMBLY_H
#define SYMBOLS_DISASSEMBLY_H

#include "symbols/image.h"

struct instruction {
	size_t size;
	uint64_t target; /* the target of a direct jump or call, or UNKNOWN */
	char text[208];
};

/*
 * ARCH is the name that uname reports. Returns NULL and sets ERR for an unsupported architecture,
 * or in a build without Capstone.
 */
struct disassembler *disassembler_open(const char *arch, struct error *err);
void disassembler_close(struct disassembler *disassembler);

/* Returns false if the image has no code at ADDRESS. Unknown instructions are shown in hex. */
bool disassemble(struct disassembler *disassembler, struct image *image, uint64_t address,
		 struct instruction *instruction);

#endif
