#include "capture/triggers/exits.h"

#ifndef HAVE_CAPSTONE
bool exits_find(const struct program *program, const struct symbol *function, struct exits *exits,
		struct error *err)
{
	(void)program;
	(void)function;
	*exits = (struct exits){ 0 };
	return fail(err, "this auxtop was built without a disassembler");
}
#else

#include <capstone/capstone.h>
#include <elf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "arch/cpu.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "symbols/go_table.h"

enum {
	MAX_RANGES = 256,
	MAX_UNNAMED_SIZE = 16384,
	MAX_FUNCTION_SIZE = 16 << 20,
	TABLE_LOOK_BACK = 8, /* max. instructions between a jump table's load and its jump */
};

/* The effect of an instruction on control flow. */
struct effect {
	enum {
		FALLS_THROUGH,
		RETURNS,
		RETURNS_AUTHENTICATED,
		HALTS,
		BRANCHES,
		JUMPS,
		JUMPS_BY_TABLE,
		JUMPS_BY_SLOT, /* TARGET is the address of the pointer */
		JUMPS_ANYWHERE,
	} kind;
	uint64_t target;
};

/* A range of code that has been disassembled or is queued for it. */
struct range {
	uint64_t start;
	uint64_t end;
	bool unnamed; /* it has no symbol, and ends at the first jump, return or trap */
};

struct exit_search {
	const struct program *program;
	uint64_t entry;
	csh disassembler;
	struct range *ranges;
	size_t range_count;
	struct exits *exits;
	struct error *err;
	/* State from the preceding instructions, for recognising jump tables and PLT stubs. */
	unsigned table_age;
	uint64_t page;
	uint64_t slot;
	bool is_go;
	uint64_t first_target; /* of the first branch, which in Go is the stack check */
	uint64_t after_check;  /* the end of the last branch to FIRST_TARGET */
};

static struct effect x86_effect(struct exit_search *search, const cs_insn *instruction)
{
	const cs_x86_op *operands = instruction->detail->x86.operands;
	const x86_op_mem *memory = &operands[0].mem;

	if (instruction->id == X86_INS_RET)
		return (struct effect){ RETURNS, 0 };
	if (instruction->id == X86_INS_UD2 || instruction->id == X86_INS_HLT ||
	    instruction->id == X86_INS_INT3)
		return (struct effect){ HALTS, 0 };
	/* Position-independent code has tables of 32-bit offsets. */
	if (instruction->id == X86_INS_CDQE ||
	    (instruction->id == X86_INS_MOVSXD && operands[1].type == X86_OP_MEM &&
	     operands[1].mem.scale == 4))
		search->table_age = 0;
	search->exits->has_calls |= instruction->id == X86_INS_CALL;
	if (!cs_insn_group(search->disassembler, instruction, CS_GRP_JUMP))
		return (struct effect){ FALLS_THROUGH, 0 };
	if (operands[0].type == X86_OP_IMM)
		return (struct effect){ instruction->id == X86_INS_JMP ? JUMPS : BRANCHES,
					(uint64_t)operands[0].imm };
	if (operands[0].type == X86_OP_MEM && memory->base == X86_REG_RIP)
		return (struct effect){ JUMPS_BY_SLOT, instruction->address + instruction->size +
							       (uint64_t)memory->disp };
	/* Go indexes a table of addresses only for a switch. */
	if (search->is_go && operands[0].type == X86_OP_MEM && memory->scale == 8)
		return (struct effect){ JUMPS_BY_TABLE, 0 };
	if (operands[0].type == X86_OP_MEM && memory->base == X86_REG_INVALID &&
	    memory->scale == 8) {
		uint64_t first = 0;
		const struct symbol *target;

		/*
		 * Unlike a switch's table, a table of function pointers leads to function starts.
		 */
		program_read(search->program, (uint64_t)memory->disp, &first, sizeof(first));
		target = program_function_at(search->program, first);
		return (struct effect){ target && target->address != first ? JUMPS_BY_TABLE
									   : JUMPS_ANYWHERE,
					0 };
	}
	return (struct effect){ operands[0].type == X86_OP_REG &&
						search->table_age <= TABLE_LOOK_BACK
					? JUMPS_BY_TABLE
					: JUMPS_ANYWHERE,
				0 };
}

static struct effect arm64_indirect_jump(const struct exit_search *search, bool through_x17)
{
	return (struct effect){ search->table_age <= TABLE_LOOK_BACK ? JUMPS_BY_TABLE
				: through_x17                        ? JUMPS_BY_SLOT
								     : JUMPS_ANYWHERE,
				search->slot };
}

/* The target of the conditional branch at ADDRESS. Bits 5 to 23 are a signed offset in words. */
static uint64_t arm64_target(uint64_t address, uint32_t word)
{
	return address + (uint64_t)((int64_t)((uint64_t)word << 40) >> 45) * 4;
}

/*
 * Decodes the branches and traps that Capstone 4 does not know. Later versions know some of them,
 * but under IDs that version 4 lacks. Returns false for any other instruction.
 */
static bool arm64_newer_effect(const struct exit_search *search, uint64_t address, uint32_t word,
			       struct effect *effect)
{
	/* retaa and retab, and their forms that also sign with the PC */
	if ((word & 0xfffffbe0) == 0xd65f0be0 || (word & 0xffc0001f) == 0x5500001f)
		*effect = (struct effect){ RETURNS_AUTHENTICATED, 0 };
	else if ((word & 0xfefff800) == 0xd61f0800) /* braa, brab, braaz, brabz */
		*effect = arm64_indirect_jump(search, (word >> 5 & 31) == 17);
	else if ((word & 0xfefff800) == 0xd63f0800) /* blraa and the like */
		*effect = (struct effect){ FALLS_THROUGH, 0 };
	else if ((word & 0xff000010) == 0x54000010) /* bc.cond */
		*effect = (struct effect){ BRANCHES, arm64_target(address, word) };
	else if (word <= 0xffff) /* udf */
		*effect = (struct effect){ HALTS, 0 };
	else
		return false;
	return true;
}

static struct effect arm64_effect(struct exit_search *search, const cs_insn *instruction)
{
	const cs_arm64 *detail = &instruction->detail->arm64;
	const cs_arm64_op *last = &detail->operands[detail->op_count ? detail->op_count - 1 : 0];

	switch (instruction->id) {
	case ARM64_INS_RET:
		return (struct effect){ RETURNS, 0 };
	case ARM64_INS_BRK:
		return (struct effect){ HALTS, 0 };
	case ARM64_INS_B:
		return (struct effect){ detail->cc == ARM64_CC_INVALID || detail->cc == ARM64_CC_AL
						? JUMPS
						: BRANCHES,
					(uint64_t)last->imm };
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		return (struct effect){ BRANCHES, (uint64_t)last->imm };
	case ARM64_INS_ADR: /* a jump table's offsets are relative to a label */
		search->table_age = 0;
		break;
	case ARM64_INS_ADRP:
		search->page = (uint64_t)last->imm;
		break;
	case ARM64_INS_BL:
	case ARM64_INS_BLR:
		search->exits->has_calls = true;
		break;
	case ARM64_INS_LDR:
		if (search->is_go && last->type == ARM64_OP_MEM && last->shift.value == 3)
			search->table_age = 0;
		search->slot =
			last->type == ARM64_OP_MEM ? search->page + (uint64_t)last->mem.disp : 0;
		break;
	case ARM64_INS_BR:
		return arm64_indirect_jump(search, last->reg == ARM64_REG_X17);
	default:
		break;
	}
	return (struct effect){ FALLS_THROUGH, 0 };
}

/* Finds the effect of the instruction at ADDRESS. Returns its length, or 0 if it is not known. */
static size_t read_instruction(struct exit_search *search, const uint8_t *code, size_t left,
			       uint64_t address, cs_insn *instruction, struct effect *effect)
{
	bool is_arm64 = search->program->machine == EM_AARCH64;
	uint32_t word = 0;

	if (is_arm64) {
		if (left < sizeof(word))
			return 0;
		memcpy(&word, code, sizeof(word));
		if (arm64_newer_effect(search, address, word, effect))
			return sizeof(word);
	}
	if (cs_disasm_iter(search->disassembler, &code, &left, &address, instruction)) {
		*effect = (is_arm64 ? arm64_effect : x86_effect)(search, instruction);
		return instruction->size;
	}
	/*
	 * Capstone 4 lacks LSE atomics, SVE and more. They can be skipped, because all arm64
	 * instructions have the same length.
	 */
	*effect = (struct effect){ FALLS_THROUGH, 0 };
	return is_arm64 && !arm64_may_branch(word) ? sizeof(word) : 0;
}

/* Queues the code at TARGET for disassembly, unless a range already covers it. */
static bool add_range(struct exit_search *search, uint64_t target)
{
	const struct symbol *function = program_function_at(search->program, target);

	for (size_t i = 0; i < search->range_count; i++)
		if (target == search->ranges[i].start ||
		    (target > search->ranges[i].start && target < search->ranges[i].end))
			return true;
	if (search->range_count == MAX_RANGES || (function && function->size > MAX_FUNCTION_SIZE))
		return fail(search->err, "the code that it jumps to is too large to search");
	*ARRAY_ADD(search->ranges, search->range_count) =
		function ? (struct range){ function->address, function->address + function->size,
					   false }
			 : (struct range){ target, target, true };
	return true;
}

static bool add_exit(struct exit_search *search, uint64_t address)
{
	struct exits *exits = search->exits;

	for (size_t i = 0; i < exits->count; i++)
		if (exits->addresses[i] == address)
			return true;
	if (exits->count == MAX_EXITS)
		return fail(search->err, "it has more than %d exits", MAX_EXITS);
	exits->addresses[exits->count++] = address;
	return true;
}

/* An entry probe there would fire in no fixed order with the exit probe, or on every iteration. */
static bool reject_entry(struct exit_search *search, const char *why)
{
	search->exits->entry_ambiguous = true;
	return fail(search->err, "%s", why);
}

static bool apply_effect(struct exit_search *search, struct effect effect, uint64_t address)
{
	if (effect.kind == RETURNS_AUTHENTICATED) {
		search->exits->authenticated = address;
		effect.kind = RETURNS;
	}
	if (effect.kind == JUMPS_BY_SLOT) {
		effect.target = program_slot_target(search->program, effect.target);
		if (!effect.target)
			return fail(search->err, "it ends by jumping into another library");
	}
	if (effect.kind == JUMPS_ANYWHERE)
		return fail(search->err, "it jumps through a pointer at 0x%" PRIx64, address);
	if (effect.kind == RETURNS && address == search->entry)
		return reject_entry(search, "its first instruction is a return");
	if (effect.kind == RETURNS)
		return add_exit(search, address);
	/* A Go function that has made a call has a frame, so this cannot be a loop. */
	if (effect.target == search->entry && effect.kind == JUMPS && search->is_go &&
	    search->exits->has_calls && search->after_check && !search->exits->restart) {
		search->exits->restart = address;
		search->exits->body = search->after_check;
		return true;
	}
	if (effect.target == search->entry && effect.kind != JUMPS_BY_TABLE)
		return reject_entry(search, "it loops back to its first instruction");
	return !effect.target || effect.kind == JUMPS_BY_TABLE || add_range(search, effect.target);
}

static bool scan_range(struct exit_search *search, size_t index, cs_insn *instruction)
{
	struct range range = search->ranges[index];
	size_t wanted = range.unnamed ? MAX_UNNAMED_SIZE : range.end - range.start;
	uint8_t *code = must_alloc(wanted, 1);
	size_t size = program_read(search->program, range.start, code, wanted);
	bool ok = true, falls_through = true;
	uint64_t address = range.start;

	search->table_age = TABLE_LOOK_BACK + 1;
	while (ok && (range.unnamed ? falls_through : address < range.end)) {
		size_t done = address - range.start, length;
		struct effect effect;

		search->table_age++;
		length = read_instruction(search, code + done, size - done, address, instruction,
					  &effect);
		if (!length) {
			ok = fail(search->err,
				  "the instruction at 0x%" PRIx64 " cannot be disassembled",
				  address);
			break;
		}
		search->ranges[index].end = max_u64(range.end, address + length);
		ok = apply_effect(search, effect, address);
		address += length;
		if (effect.kind == BRANCHES && !search->first_target)
			search->first_target = effect.target;
		if (effect.kind == BRANCHES && effect.target == search->first_target)
			search->after_check = address;
		falls_through = effect.kind == FALLS_THROUGH || effect.kind == BRANCHES;
		/* Without a function size, the end of the switch's cases is unknown. */
		if (ok && range.unnamed && effect.kind == JUMPS_BY_TABLE)
			ok = fail(search->err, "it reaches a jump table in code with no symbol");
	}
	free(code);
	return ok;
}

bool exits_find(const struct program *program, const struct symbol *function, struct exits *exits,
		struct error *err)
{
	struct exit_search search = {
		.program = program, .entry = function->address, .exits = exits, .err = err
	};
	bool is_x86 = program->machine == EM_X86_64, ok;
	cs_insn *instruction;

	*exits = (struct exits){ 0 };
	search.is_go = go_table_abi(program->file.elf, function->address) != GO_ABI_NONE;
	if ((!is_x86 && program->machine != EM_AARCH64) ||
	    cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, is_x86 ? CS_MODE_64 : CS_MODE_ARM,
		    &search.disassembler) != CS_ERR_OK)
		return fail(err, "only x86-64 and arm64 code can be disassembled");
	cs_option(search.disassembler, CS_OPT_DETAIL, CS_OPT_ON);
	instruction = cs_malloc(search.disassembler);
	ok = add_range(&search, function->address);
	for (size_t i = 0; ok && i < search.range_count; i++)
		ok = scan_range(&search, i, instruction);
	cs_free(instruction, 1);
	cs_close(&search.disassembler);
	free(search.ranges);
	return ok && (exits->count || fail(err, "it never returns"));
}
#endif
