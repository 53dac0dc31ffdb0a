/*
 * Applies DWARF call frame information to a sample's registers and stack copy. libdw parses it, but
 * the rules are applied here, so that all processes can share the rules of an image.
 */
#ifndef DECODE_EVENTS_FRAME_RULES_H
#define DECODE_EVENTS_FRAME_RULES_H

#include <string.h>

#include "base/record.h"
#include "symbols/image.h"

enum {
	MAX_REGISTERS = 33,
	ARM64_VG = 46, /* the length of an SVE vector, in 64-bit words */
};

struct abi {
	const char *arch;
	size_t count;
	unsigned sp, fp, pc;
	bool is_arm64;
	uint8_t perf[MAX_REGISTERS]; /* perf's number for each of DWARF's */
};

struct unwinder {
	const struct abi *abi;
	const struct sample *sample;
	uint64_t stack_start;
	uint64_t registers[MAX_REGISTERS];
	uint64_t vector_length; /* 0 if it was not sampled */
	uint64_t cfa;
	bool interrupted; /* the PC is an instruction that has not run yet, not a return address */
};

/* Reads the word at ADDRESS. Returns false if it is not in the sample's copy of the stack. */
static inline bool read_stack(const struct unwinder *unwinder, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - unwinder->stack_start;

	if (offset >= unwinder->sample->stack_size || unwinder->sample->stack_size - offset < 8)
		return false;
	memcpy(value, unwinder->sample->stack + offset, 8);
	return true;
}

/* On first use, opens the image's call frame information and Go table. It may have neither. */
void frame_rules_open(struct image *image);

/* Returns the rule for ADDRESS in IMAGE, which owns it, or NULL if there is none. */
Dwarf_Frame *frame_rule_find(struct image *image, uint64_t address);

/* Moves UNWINDER to the caller's frame. Returns false if the return address cannot be found. */
bool frame_rule_apply(struct unwinder *unwinder, Dwarf_Frame *rule);

#endif
