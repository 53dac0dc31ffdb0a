#include "symbols/disassembly.h"

#ifdef HAVE_CAPSTONE

#include <capstone/capstone.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/text.h"

struct disassembler {
	csh handle;
	bool arm;
};

struct disassembler *disassembler_open(const char *arch, struct error *err)
{
	struct disassembler disassembler = { 0 };
	cs_err status;

	arch = arch ? arch : "unknown";
	disassembler.arm = strcmp(arch, "aarch64") == 0;
	if (!disassembler.arm && strcmp(arch, "x86_64") != 0) {
		error_set(err, "auxtop disassembles x86-64 and arm64, and this code is %s", arch);
		return NULL;
	}
	status = disassembler.arm ? cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &disassembler.handle)
				  : cs_open(CS_ARCH_X86, CS_MODE_64, &disassembler.handle);
	if (status != CS_ERR_OK) {
		error_set(err, "Capstone cannot disassemble %s: %s", arch, cs_strerror(status));
		return NULL;
	}
	cs_option(disassembler.handle, CS_OPT_DETAIL, CS_OPT_ON);
	return must_copy(&disassembler, 1, sizeof(disassembler));
}

void disassembler_close(struct disassembler *disassembler)
{
	if (disassembler)
		cs_close(&disassembler->handle);
	free(disassembler);
}

static uint64_t branch_target(const struct disassembler *disassembler, const cs_insn *decoded)
{
	const cs_arm64 *arm = &decoded->detail->arm64;
	const cs_x86 *x86 = &decoded->detail->x86;

	if (!cs_insn_group(disassembler->handle, decoded, CS_GRP_BRANCH_RELATIVE))
		return UNKNOWN;
	if (!disassembler->arm)
		return x86->op_count ? (uint64_t)x86->operands[0].imm : UNKNOWN;
	/* Capstone 4 also puts calls through a register in CS_GRP_BRANCH_RELATIVE. */
	if (!arm->op_count || arm->operands[arm->op_count - 1].type != ARM64_OP_IMM)
		return UNKNOWN;
	return (uint64_t)arm->operands[arm->op_count - 1].imm;
}

/* The instruction may be valid but too new: Capstone 4 lacks Arm's LSE atomics, for example. */
static void format_as_hex(const struct disassembler *disassembler, struct cursor code,
			  struct instruction *instruction)
{
	instruction->size = disassembler->arm ? 4 : 1;
	instruction->target = UNKNOWN;
	text_format(instruction->text, sizeof(instruction->text), "%-7s 0x%0*" PRIx64,
		    disassembler->arm ? ".inst" : ".byte", 2 * (int)instruction->size,
		    cursor_number(&code, instruction->size));
}

bool disassemble(struct disassembler *disassembler, struct image *image, uint64_t address,
		 struct instruction *instruction)
{
	size_t size = 0;
	const uint8_t *code = image_code(image, address, &size);
	cs_insn *decoded;

	if (!code || !size)
		return false;
	if (!cs_disasm(disassembler->handle, code, size, address, 1, &decoded)) {
		format_as_hex(disassembler, cursor_over(code, size), instruction);
		return true;
	}
	instruction->size = decoded->size;
	instruction->target = branch_target(disassembler, decoded);
	text_format(instruction->text, sizeof(instruction->text), "%-7s %s", decoded->mnemonic,
		    decoded->op_str);
	cs_free(decoded, 1);
	return true;
}

#else

struct disassembler *disassembler_open(const char *arch, struct error *err)
{
	(void)arch;
	error_set(err, "this auxtop was built without Capstone, which disassembly needs");
	return NULL;
}

void disassembler_close(struct disassembler *disassembler)
{
	(void)disassembler;
}

bool disassemble(struct disassembler *disassembler, struct image *image, uint64_t address,
		 struct instruction *instruction)
{
	(void)disassembler;
	(void)image;
	(void)address;
	(void)instruction;
	return false;
}

#endif
