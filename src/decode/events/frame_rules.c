#include "decode/events/frame_rules.h"

#include <dwarf.h>

#include "symbols/go_table.h"

enum {
	MAX_OPERANDS = 16
};

static bool read_operand(const struct unwinder *unwinder, const Dwarf_Op *op, uint64_t *value)
{
	uint64_t number = op->number, offset = 0;

	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
		*value = op->atom - (unsigned)DW_OP_lit0;
		return true;
	}
	if (op->atom == DW_OP_call_frame_cfa ||
	    (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)) {
		*value = op->atom == DW_OP_call_frame_cfa ? unwinder->cfa : op->number;
		return true;
	}
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
		number = op->atom - (unsigned)DW_OP_breg0;
		offset = op->number;
	} else if (op->atom == DW_OP_bregx) {
		offset = op->number2;
	} else if (op->atom != DW_OP_regx) {
		return false;
	}
	if (number == ARM64_VG && unwinder->vector_length) {
		*value = unwinder->vector_length + offset;
		return true;
	}
	if (number >= unwinder->abi->count)
		return false;
	*value = unwinder->registers[number] + offset;
	return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	if (atom == DW_OP_plus)
		*left += right;
	else if (atom == DW_OP_minus)
		*left -= right;
	else if (atom == DW_OP_mul)
		*left *= right;
	else if (atom == DW_OP_and)
		*left &= right;
	else if (atom == DW_OP_shl)
		*left <<= right & 63;
	else if (atom == DW_OP_ge)
		*left = (int64_t)*left >= (int64_t)right;
	else
		return atom == DW_OP_drop;
	return true;
}

/*
 * Evaluates the DWARF operations that compilers, linkers and glibc use in call frame information.
 */
static bool evaluate(const struct unwinder *unwinder, const Dwarf_Op *ops, size_t count,
		     uint64_t *result)
{
	uint64_t stack[MAX_OPERANDS] = { 0 };
	size_t depth = 0;

	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (depth < MAX_OPERANDS && read_operand(unwinder, op, &stack[depth]))
			depth++;
		else if (depth && op->atom == DW_OP_plus_uconst)
			stack[depth - 1] += op->number;
		else if (depth > 1 && combine(op->atom, &stack[depth - 2], stack[depth - 1]))
			depth--;
		else if (!depth || (op->atom != DW_OP_stack_value &&
				    (op->atom != DW_OP_deref ||
				     !read_stack(unwinder, stack[depth - 1], &stack[depth - 1]))))
			return false;
	}
	if (depth)
		*result = stack[depth - 1];
	return depth;
}

/*
 * Computes the caller's value of a register. Leaves *VALUE alone if the register is unchanged.
 * Returns false if the value is unknown.
 */
static bool restore(const struct unwinder *unwinder, Dwarf_Frame *rule, int number, uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	uint64_t result;
	size_t count;

	if (dwarf_frame_register(rule, number, room, &ops, &count) != 0)
		return false;
	if (!count)
		return !ops;
	if (!evaluate(unwinder, ops, count, &result))
		return false;
	if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
		return read_stack(unwinder, result, value);
	*value = result;
	return true;
}

bool frame_rule_apply(struct unwinder *unwinder, Dwarf_Frame *rule)
{
	const struct abi *abi = unwinder->abi;
	int link = dwarf_frame_info(rule, NULL, NULL, &unwinder->interrupted);
	uint64_t callers[MAX_REGISTERS];
	Dwarf_Op *ops;
	size_t count;

	if (link < 0 || link >= (int)abi->count || dwarf_frame_cfa(rule, &ops, &count) != 0 ||
	    !evaluate(unwinder, ops, count, &unwinder->cfa))
		return false;
	memcpy(callers, unwinder->registers, sizeof(callers));
	callers[abi->sp] = unwinder->cfa;
	for (int i = 0; i < (int)abi->count; i++)
		if (!restore(unwinder, rule, i, &callers[i]) && i == link)
			return false;
	callers[abi->pc] = callers[link];
	memcpy(unwinder->registers, callers, sizeof(callers));
	return true;
}

void frame_rules_open(struct image *image)
{
	if (!image->frames_sought && image->kind != OBJECT_KERNEL && image_open(image)) {
		image->frames = dwarf_getcfi_elf(image->file.elf);
		image->go_table = go_table_open(image->file.elf);
	}
	image->frames_sought = true;
}

Dwarf_Frame *frame_rule_find(struct image *image, uint64_t address)
{
	Dwarf_Frame *rule = map_get(&image->rules, address);

	if (rule)
		return rule;
	frame_rules_open(image);
	if (dwarf_cfi_addrframe(image->frames, address, &rule) != 0 &&
	    dwarf_cfi_addrframe(dwarf_getcfi(image_dwarf(image)), address, &rule) != 0)
		return NULL;
	map_put(&image->rules, address, rule);
	return rule;
}
