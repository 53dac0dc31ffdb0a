/* Machine code as text, through Capstone, for x86-64 and arm64. */
#ifndef SYMBOLS_DISASSEMBLY_H
#define SYMBOLS_DISASSEMBLY_H

#include "symbols/image.h"

struct instruction {
	size_t size;
	uint64_t target; /* of a direct jump or call, or UNKNOWN */
	char text[208];
};

/* ARCH is as uname gives it. Fails for another architecture, or in a build without Capstone. */
struct disassembler *disassembler_open(const char *arch, struct error *err);
void disassembler_close(struct disassembler *disassembler);

/* False if the image has no code at ADDRESS. What Capstone cannot read is given in hex. */
bool disassemble(struct disassembler *disassembler, struct image *image, uint64_t address,
		 struct instruction *instruction);

#endif
