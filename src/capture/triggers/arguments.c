#include "capture/triggers/arguments.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "base/cursor.h"
#include "base/numbers.h"
#include "base/text.h"
#include "capture/system/kernel.h"

/* These follow asm/perf_regs.h, which a build has only for its own architecture. */
enum {
	X86_AX,
	X86_BX,
	X86_CX,
	X86_DX,
	X86_SI,
	X86_DI,
	X86_BP,
	X86_SP,
	X86_R8 = 16,
	X86_R9,
	X86_R10,
	X86_R11,
	X86_R14 = 22,
	ARM64_GOROUTINE = 28,
	ARM64_FP = 29,
	ARM64_SP = 31,
};

enum {
	ARM64_C_ARGUMENTS = 8,
	LONGEST_OPERAND = 64,
};

#define BIT(n) (UINT64_C(1) << (n))

static struct argument_places no_places(unsigned machine, enum argument_source source)
{
	bool known = machine == EM_X86_64 || machine == EM_AARCH64;

	return (struct argument_places){ known ? source : ARGUMENTS_NONE,
					 .stack_pointer =
						 machine == EM_X86_64 ? X86_SP : ARM64_SP };
}

/* The orders are those of the System V ABI, AAPCS64, and Go's ABIInternal. */
struct argument_places arguments_of_function(unsigned machine, enum argument_source source)
{
	static const uint8_t x86_c[] = { X86_DI, X86_SI, X86_DX, X86_CX, X86_R8, X86_R9 };
	static const uint8_t x86_go[] = { X86_AX, X86_BX, X86_CX,  X86_DI, X86_SI,
					  X86_R8, X86_R9, X86_R10, X86_R11 };
	struct argument_places places = no_places(machine, source);
	bool is_go = source == ARGUMENTS_GO;
	const uint8_t *x86 = is_go ? x86_go : x86_c;

	if (machine == EM_X86_64)
		places.count = is_go ? COUNT_OF(x86_go) : COUNT_OF(x86_c);
	else if (machine == EM_AARCH64)
		places.count = is_go ? MAX_ARGUMENTS : ARM64_C_ARGUMENTS;
	for (uint32_t i = 0; i < places.count; i++)
		places.all[i] = (struct argument_place){ PLACE_REGISTER,
							 machine == EM_X86_64 ? x86[i] : (uint8_t)i,
							 .size = sizeof(uint64_t) };
	return places;
}

uint64_t goroutine_register(unsigned machine)
{
	return machine == EM_X86_64    ? BIT(X86_R14)
	       : machine == EM_AARCH64 ? BIT(ARM64_GOROUTINE)
				       : 0;
}

/* Each of these advances *TEXT past what it has recognized. */
static bool take_text(const char **text, const char *wanted)
{
	bool found = text_starts(*text, wanted);

	*text += found ? strlen(wanted) : 0;
	return found;
}

static bool take_number(const char **text, int64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)(*text)[**text == '-']))
		return false;
	*number = (int64_t)strtoull(*text, &end, 0);
	*text = end;
	return true;
}

static bool take_x86_register(const char **text, struct argument_place *place)
{
	static const char *const names[][5] = {
		[X86_AX] = { "%rax", "%eax", "%ax", "%al", "%ah" },
		[X86_BX] = { "%rbx", "%ebx", "%bx", "%bl", "%bh" },
		[X86_CX] = { "%rcx", "%ecx", "%cx", "%cl", "%ch" },
		[X86_DX] = { "%rdx", "%edx", "%dx", "%dl", "%dh" },
		[X86_SI] = { "%rsi", "%esi", "%sil", "%si" },
		[X86_DI] = { "%rdi", "%edi", "%dil", "%di" },
		[X86_BP] = { "%rbp", "%ebp", "%bpl", "%bp" },
		[X86_SP] = { "%rsp", "%esp", "%spl", "%sp" },
	};
	int64_t number;

	for (size_t reg = 0; reg < COUNT_OF(names); reg++) {
		for (size_t i = 0; i < COUNT_OF(names[reg]) && names[reg][i]; i++) {
			if (!take_text(text, names[reg][i]))
				continue;
			place->reg = (uint8_t)reg;
			place->offset += (*text)[-1] == 'h' ? 8 : 0;
			return true;
		}
	}
	if (!take_text(text, "%r") || !take_number(text, &number) || number < 8 || number > 15)
		return false;
	*text += **text && strchr("dwb", **text);
	place->reg = (uint8_t)(X86_R8 + number - 8);
	return true;
}

/* "$5", "%eax", "(%rsp)" or "-16(%rbp)". */
static bool take_x86_operand(const char **text, struct argument_place *place)
{
	if (take_text(text, "$")) {
		place->kind = PLACE_CONSTANT;
		return take_number(text, &place->offset);
	}
	place->kind = **text == '%' ? PLACE_REGISTER : PLACE_STACK;
	if (place->kind == PLACE_REGISTER)
		return take_x86_register(text, place);
	take_number(text, &place->offset);
	return take_text(text, "(") && text_starts(*text, "%r") && take_x86_register(text, place) &&
	       take_text(text, ")");
}

static bool take_arm64_register(const char **text, struct argument_place *place)
{
	int64_t number = ARM64_SP;

	if (!take_text(text, "sp") &&
	    (!(take_text(text, "x") || take_text(text, "w")) || !take_number(text, &number) ||
	     number < 0 || number >= ARM64_SP))
		return false;
	place->reg = (uint8_t)number;
	return true;
}

/* "5", "x0", "[sp]" or "[x29, -16]". clang writes a # before a number. */
static bool take_arm64_operand(const char **text, struct argument_place *place)
{
	take_text(text, "#");
	place->kind = PLACE_CONSTANT;
	if (take_number(text, &place->offset) || take_text(text, "xzr") || take_text(text, "wzr"))
		return true;
	place->kind = take_text(text, "[") ? PLACE_STACK : PLACE_REGISTER;
	if (!take_arm64_register(text, place))
		return false;
	if (place->kind == PLACE_REGISTER)
		return true;
	if (take_text(text, ",")) {
		*text += strspn(*text, " #");
		if (!take_number(text, &place->offset))
			return false;
	}
	return take_text(text, "]");
}

/* "SIZE@OPERAND", where a negative size means signed. Floating point, "8f@", is not understood. */
static struct argument_place parse_argument(unsigned machine, const char *text)
{
	struct argument_place place = { 0 };
	int64_t size = sizeof(uint64_t);

	if (strchr(text, '@') && !(take_number(&text, &size) && take_text(&text, "@")))
		return place;
	if (size < -8 || size > 8 || __builtin_popcountll((uint64_t)llabs(size)) != 1)
		return place;
	place.is_signed = size < 0;
	place.size = (uint8_t)llabs(size);
	if (!(machine == EM_X86_64 ? take_x86_operand : take_arm64_operand)(&text, &place) || *text)
		return (struct argument_place){ 0 };
	return place;
}

/* A space ends an argument, unless it is within the brackets of an arm64 address. */
static size_t argument_length(const char *text)
{
	size_t length = strcspn(text, " [");

	if (text[length] == '[') {
		length += strcspn(text + length, "]");
		length += strcspn(text + length, " ");
	}
	return length;
}

struct argument_places arguments_of_usdt(unsigned machine, const char *text)
{
	struct argument_places places = no_places(machine, ARGUMENTS_USDT);

	while (places.source && places.count < MAX_ARGUMENTS && *(text += strspn(text, " "))) {
		size_t length = argument_length(text);
		char one[LONGEST_OPERAND] = "";

		memcpy(one, text, length < sizeof(one) ? length : 0);
		places.all[places.count++] = parse_argument(machine, one);
		text += length;
	}
	return places;
}

uint64_t arguments_registers(const struct argument_places *places)
{
	uint64_t mask = 0;

	for (const struct argument_place *at = places->all; at < places->all + places->count;
	     at++) {
		mask |= at->kind == PLACE_REGISTER || at->kind == PLACE_STACK ? BIT(at->reg) : 0;
		mask |= at->kind == PLACE_STACK ? BIT(places->stack_pointer) : 0;
	}
	return mask;
}

/* How far another register points from the stack pointer is known only at the hit. */
uint32_t arguments_stack_size(const struct argument_places *places)
{
	uint64_t size = 0;

	for (const struct argument_place *at = places->all; at < places->all + places->count;
	     at++) {
		if (at->kind != PLACE_STACK)
			continue;
		if (at->reg != places->stack_pointer)
			return MAX_ARGUMENT_STACK;
		if (at->offset >= 0 && at->offset <= MAX_ARGUMENT_STACK - at->size)
			size = max_u64(size, (uint64_t)at->offset + at->size);
	}
	return (uint32_t)round_up(size, sizeof(uint64_t));
}

static bool read_place(const struct argument_places *places, const struct argument_place *place,
		       const struct sample *sample, uint64_t recorded, uint64_t *value)
{
	uint64_t base = sample_register(sample, recorded, BIT(place->reg));
	struct cursor stack = cursor_over(sample->stack, sample->stack_size);

	switch (place->kind) {
	case PLACE_CONSTANT:
		*value = (uint64_t)place->offset;
		return true;
	case PLACE_REGISTER:
		*value = base >> place->offset;
		return sample->registers != NULL;
	case PLACE_STACK:
		if (!sample->registers || !sample->stack)
			return false;
		cursor_take(&stack,
			    base + (uint64_t)place->offset -
				    sample_register(sample, recorded, BIT(places->stack_pointer)));
		*value = cursor_number(&stack, place->size);
		return !stack.failed;
	default:
		return false;
	}
}

struct argument_values arguments_read(const struct argument_places *places,
				      const struct sample *sample, uint64_t recorded)
{
	struct argument_values arguments = { places->source, .count = places->count };

	for (uint32_t i = 0; i < places->count; i++) {
		const struct argument_place *place = &places->all[i];
		unsigned unused_bits = 64U - 8U * place->size;
		uint64_t value;

		if (!read_place(places, place, sample, recorded, &value)) {
			arguments.unknown_mask |= 1U << i;
			continue;
		}
		value <<= unused_bits;
		arguments.signed_mask |= (uint32_t)place->is_signed << i;
		arguments.values[i] = place->is_signed ? (uint64_t)((int64_t)value >> unused_bits)
						       : value >> unused_bits;
	}
	return arguments;
}

/* process_vm_readv(2) promises a partial result only between ranges, so each has one page. */
static ssize_t read_some(int32_t tid, uint64_t address, void *out, size_t size)
{
	size_t first = min_u64(size, kernel_page_size() - address % kernel_page_size());
	/* NOLINTBEGIN(performance-no-int-to-ptr): these addresses are in another process */
	struct iovec remote[] = { { (void *)(uintptr_t)address, first },
				  { (void *)(uintptr_t)(address + first), size - first } };
	/* NOLINTEND(performance-no-int-to-ptr) */

	return process_vm_readv(tid, &(struct iovec){ out, size }, 1, remote, COUNT_OF(remote), 0);
}

struct argument_string arguments_read_string(const struct argument_values *arguments,
					     uint32_t number, int32_t tid)
{
	struct argument_string string = { STRING_UNREADABLE, .number = number };
	bool has_length = arguments->source == ARGUMENTS_GO;
	char bytes[ARGUMENT_STRING_SIZE];
	size_t wanted = sizeof(bytes), length;
	ssize_t got;

	if (number + has_length > arguments->count || (arguments->unknown_mask >> (number - 1) & 1))
		return string;
	if (has_length)
		wanted = min_u64(wanted, arguments->values[number]);
	got = read_some(tid, arguments->values[number - 1], bytes, wanted);
	if (got < 0) {
		string.state = errno == EPERM ? STRING_DENIED : STRING_UNREADABLE;
		return string;
	}
	length = strnlen(bytes, min_u64((size_t)got, sizeof(string.text) - 1));
	memcpy(string.text, bytes, length);
	string.state = STRING_IN_TIME;
	string.truncated = has_length ? length < arguments->values[number]
				      : length == (size_t)got || bytes[length];
	return string;
}
