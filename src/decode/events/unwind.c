/*
 * Unwinds a user stack from the registers and stack copy in a sample. Where the code has no call
 * frame information, it follows the frame pointer, or recognizes the kind of frame.
 */
#include "decode/events/unwind.h"

#include <dwarf.h>
#include <string.h>

#include "base/text.h"
#include "decode/events/frame_rules.h"
#include "symbols/go_table.h"

enum {
	/* DWARF and perf number arm64's registers alike. */
	ARM64_LR = 30,
	/* The offset of uc.uc_mcontext.regs in struct rt_sigframe. SP and the PC follow them. */
	ARM64_SIGNAL_REGISTERS = 312,
	MAX_CALL_SIZE = 7,          /* on x86-64, without prefixes */
	PYTHON_TRAMPOLINE_TAIL = 7, /* the bytes from its call to its end */
	X86_RSP = 7,
	SMALL_FUNCTION = 256, /* the assumed size of a frameless function that has no symbol */
};

static const struct abi abis[] = {
	{ "x86_64",
	  17,
	  7,
	  6,
	  16,
	  false,
	  { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 } },
	{ "aarch64", 33, 31, 29, 32, true, { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
					     11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					     22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 } },
};

/* Unwinds code that has no call frame information, such as JIT code. */
static bool follow_frame_pointer(struct unwinder *unwinder)
{
	uint64_t *registers = unwinder->registers, frame = registers[unwinder->abi->fp];

	unwinder->interrupted = false;
	registers[unwinder->abi->sp] = frame + 16;
	return read_stack(unwinder, frame + 8, &registers[unwinder->abi->pc]) &&
	       read_stack(unwinder, frame, &registers[unwinder->abi->fp]);
}

/* Returns NULL if the sample has no registers, or if their ABI is not supported. */
static const struct abi *abi_of(const struct walk *walk, const struct sample *sample)
{
	const char *arch = walk->decoding->snapshot->machine.arch;

	if (!arch || !sample->registers || sample->registers_abi != PERF_SAMPLE_REGS_ABI_64)
		return NULL;
	for (const struct abi *abi = abis; abi < abis + COUNT_OF(abis); abi++)
		if (strcmp(abi->arch, arch) == 0)
			return abi;
	return NULL;
}

/* NUMBER is perf's register number. Returns 0 if the register was not sampled. */
static uint64_t sampled_register(const struct event_sample *taken, unsigned number)
{
	return sample_register(&taken->sample, taken->event->attr.attr.sample_regs_user,
			       UINT64_C(1) << number);
}

/*
 * Locates a return address, or returns NULL if it is not in mapped code. On arm64, pointer
 * authentication may use all bits above the kernel's CONFIG_ARM64_VA_BITS, which recordings do not
 * state. A mask that is too wide leaves signature bits that point at nothing, so the widest mask
 * that leads into code is the right one.
 */
static const struct code_point *locate_caller(struct walk *walk, struct thread_state *state,
					      const struct abi *abi, uint64_t address,
					      uint64_t time)
{
	static const unsigned widths[] = { 52, 48, 47, 42, 39, 36 };

	for (size_t i = 0; i < (abi->is_arm64 ? COUNT_OF(widths) : 1); i++) {
		uint64_t mask = abi->is_arm64 ? (UINT64_C(1) << widths[i]) - 1 : UINT64_MAX;
		const struct code_point *at = walk_locate(walk, state, address & mask, time);

		if (at->function->image->path)
			return at;
	}
	return NULL;
}

/*
 * Returns whether CALLER is the last byte of an x86 call that may have led to CALLEE. The stack is
 * full of stale return addresses, so a direct call (E8) must fit. An indirect one (FF /2) cannot be
 * checked, and counts only with ANY_CALL.
 */
static bool may_call(const struct code_point *caller, const struct code_point *callee,
		     bool any_call)
{
	size_t size;
	const uint8_t *code = image_code(caller->function->image,
					 caller->image_address + 1 - MAX_CALL_SIZE, &size);
	int32_t displacement;

	if (!code || size < MAX_CALL_SIZE)
		return false;
	memcpy(&displacement, code + MAX_CALL_SIZE - 4, sizeof(displacement));
	if (code[MAX_CALL_SIZE - 5] == 0xe8) {
		uint64_t into = callee->address - (caller->address + 1 + (uint64_t)displacement);

		return any_call ||
		       (callee->function->size
				? into == callee->image_address - callee->function->address
				: into < SMALL_FUNCTION);
	}
	for (size_t i = 0; any_call && i + 1 < MAX_CALL_SIZE; i++)
		if (code[i] == 0xff && (code[i + 1] & 0x38) == 0x10)
			return true;
	return false;
}

/*
 * Unwinds an interrupted function that has no call frame information and no frame: a leaf, or one
 * in its prologue or epilogue. The frame pointer is then still its caller's, and following it would
 * skip that caller. Returns false if the function seems to have a frame.
 */
static bool leave_frameless(struct unwinder *unwinder, struct walk *walk,
			    struct thread_state *state, const struct code_point *at)
{
	const struct abi *abi = unwinder->abi;
	uint64_t *registers = unwinder->registers, sp = registers[abi->sp], link = 0, saved = 0;
	uint64_t time = unwinder->sample->sample_id.time;
	const struct code_point *caller;
	bool has_chain;

	if (!unwinder->interrupted || sp == registers[abi->fp])
		return false;
	has_chain = read_stack(unwinder, registers[abi->fp] + 8, &saved) &&
		    locate_caller(walk, state, abi, saved - 1, time);
	if (abi->is_arm64) {
		link = registers[ARM64_LR];
	} else {
		/* After "push %rbp", the return address is the second word. */
		if (read_stack(unwinder, sp, &link) && link == registers[abi->fp])
			read_stack(unwinder, sp += 8, &link);
		sp += 8;
	}
	caller = link == saved ? NULL : locate_caller(walk, state, abi, link - 1, time);
	/* Once a function has made a call, arm64's link register points into that function. */
	if (!caller ||
	    (abi->is_arm64 ? caller->function == at->function : !may_call(caller, at, !has_chain)))
		return false;
	registers[abi->pc] = link;
	registers[abi->sp] = sp;
	unwinder->interrupted = false;
	return true;
}

/*
 * With -X perf, CPython 3.12 and 3.13 call each function through a copy of Python/asm_trampoline.S,
 * which its map names "py::...". On x86-64 that sets no frame pointer. It lowers SP by one word,
 * and ends with a call, an add and a ret.
 */
static bool leave_python_trampoline(struct unwinder *unwinder, const struct code_point *at)
{
	const struct abi *abi = unwinder->abi;
	uint64_t *registers = unwinder->registers, sp = registers[abi->sp], left;
	struct symbol copy = image_jit_copy(at->function->image, at->image_address);

	if (abi->is_arm64 || !copy.size || !text_starts(copy.name, "py::") ||
	    sp == registers[abi->fp])
		return false;
	left = copy.address + copy.size - at->image_address;
	if (left > 1 && left <= PYTHON_TRAMPOLINE_TAIL)
		sp += 8;
	if (!read_stack(unwinder, sp, &registers[abi->pc]))
		return false;
	registers[abi->sp] = sp + 8;
	unwinder->interrupted = false;
	return true;
}

/*
 * arm64's signal trampoline has no call frame information (arch/arm64/kernel/vdso/sigreturn.S), so
 * it is recognized by its two instructions. It runs with SP at a struct rt_sigframe.
 */
static bool leave_arm64_signal(struct unwinder *unwinder, const struct code_point *at)
{
	static const uint32_t trampoline[] = { 0xd2801168, 0xd4000001 };
	uint64_t saved = unwinder->registers[unwinder->abi->sp] + ARM64_SIGNAL_REGISTERS, last;
	const uint8_t *code;
	size_t size;

	if (!unwinder->abi->is_arm64 || at->function->image->kind != OBJECT_VDSO)
		return false;
	code = image_code(at->function->image, at->image_address + !unwinder->interrupted, &size);
	if (size < sizeof(trampoline) || memcmp(code, trampoline, sizeof(trampoline)) != 0 ||
	    !read_stack(unwinder, saved + 8 * (unwinder->abi->count - 1), &last))
		return false;
	for (size_t i = 0; i < unwinder->abi->count; i++)
		read_stack(unwinder, saved + 8 * i, &unwinder->registers[i]);
	unwinder->interrupted = true;
	return true;
}

/*
 * Returns why a frame could not be unwound by RULE, or without one by its frame pointer. That
 * register may hold anything, so for a cut it must point near a copy that did not reach the top of
 * the stack.
 */
static enum stack_end explain_end(const struct unwinder *unwinder, const struct event_sample *taken,
				  Dwarf_Frame *rule)
{
	uint64_t size = taken->sample.stack_size, end = unwinder->stack_start + size;
	uint64_t sp = unwinder->registers[unwinder->abi->sp];
	Dwarf_Op room[3], *ops;
	size_t count;

	if (!rule)
		return size >= taken->event->attr.attr.sample_stack_user / 8 * 7 && sp > end &&
				       sp - end < MIB
			       ? STACK_CUT
			       : STACK_BROKEN;
	if (dwarf_frame_register(rule, dwarf_frame_info(rule, NULL, NULL, NULL), room, &ops,
				 &count) != 0)
		return STACK_BROKEN;
	/* The outermost frame has no return address: libdw gives no operations, but a pointer. */
	if (!count && ops)
		return STACK_WHOLE;
	return count && unwinder->cfa > end ? STACK_CUT : STACK_BROKEN;
}

/* Moves to the caller of the frame AT. Returns false, and sets *END, if that cannot be done. */
static bool step(struct unwinder *unwinder, struct walk *walk, struct thread_state *state,
		 const struct event_sample *taken, const struct code_point *at, enum stack_end *end)
{
	Dwarf_Frame *rule = frame_rule_find(at->function->image, at->image_address);
	const struct abi *abi = unwinder->abi;

	unwinder->cfa = 0;
	if (leave_arm64_signal(unwinder, at) ||
	    (!rule &&
	     (leave_python_trampoline(unwinder, at) || leave_frameless(unwinder, walk, state, at))))
		return true;
	/* The ABIs mark the outermost frame with a frame pointer or a return address of 0. */
	if (!rule && !unwinder->registers[abi->fp]) {
		*end = unwinder->interrupted || at->function->image->kind == OBJECT_JIT_MAP
			       ? STACK_BROKEN
			       : STACK_WHOLE;
		return false;
	}
	if (!(rule ? frame_rule_apply(unwinder, rule) : follow_frame_pointer(unwinder))) {
		*end = explain_end(unwinder, taken, rule);
		return false;
	}
	if (rule && !unwinder->registers[abi->pc])
		*end = STACK_WHOLE;
	return unwinder->registers[abi->pc] != 0;
}

size_t unwind_sample(struct walk *walk, struct thread_state *state,
		     const struct event_sample *taken, struct code_point *points, size_t max,
		     enum stack_end *end)
{
	const struct sample *sample = &taken->sample;
	const struct abi *abi = abi_of(walk, sample);
	struct unwinder unwinder = { .abi = abi, .sample = sample, .interrupted = true };
	size_t count = 0;

	*end = STACK_BROKEN;
	if (!abi)
		return 0;
	for (size_t i = 0; i < abi->count; i++)
		unwinder.registers[i] = sampled_register(taken, abi->perf[i]);
	unwinder.vector_length = abi->is_arm64 ? sampled_register(taken, ARM64_VG) : 0;
	unwinder.stack_start = unwinder.registers[abi->sp];
	while (count < max) {
		bool exact = unwinder.interrupted;
		uint64_t pc = unwinder.registers[abi->pc] - !exact;
		uint64_t sp = unwinder.registers[abi->sp], time = sample->sample_id.time;
		const struct code_point *at = count ? locate_caller(walk, state, abi, pc, time)
						    : walk_locate(walk, state, pc, time);

		if (!at || is_kernel_address(at->address))
			return count;
		points[count] = *at;
		if (!step(&unwinder, walk, state, taken, &points[count++], end))
			return count;
		/*
		 * A handler returns to the first byte of the signal trampoline, not after a call.
		 */
		if (unwinder.interrupted && !exact)
			points[count - 1] =
				*walk_locate(walk, state, points[count - 1].address + 1, time);
		if (unwinder.registers[abi->sp] < sp + (!exact && !unwinder.interrupted))
			return count;
	}
	*end = STACK_CUT;
	return count;
}

/* Returns UNKNOWN unless AT is Go code. */
static uint64_t go_frame_size(const struct code_point *at)
{
	struct image *image = at->function->image;

	frame_rules_open(image);
	return image->go_table ? go_table_frame_size(image->go_table, at->image_address) : UNKNOWN;
}

static bool is_link_register_live(const struct code_point *leaf)
{
	uint64_t go_size = go_frame_size(leaf);
	Dwarf_Op room[3], *ops;
	Dwarf_Frame *rule;
	size_t count;

	if (go_size != UNKNOWN)
		return !go_size;
	rule = frame_rule_find(leaf->function->image, leaf->image_address);
	/* libdw gives no operations and a null pointer for a register that has kept its value. */
	return rule && dwarf_frame_register(rule, ARM64_LR, room, &ops, &count) == 0 && !count &&
	       !ops;
}

/* Returns how far above SP an x86 function has its return address, or UNKNOWN. */
static uint64_t return_address_offset(const struct code_point *leaf)
{
	uint64_t go_size = go_frame_size(leaf);
	Dwarf_Frame *rule;
	Dwarf_Op *ops;
	size_t count;

	if (go_size != UNKNOWN)
		return go_size;
	rule = frame_rule_find(leaf->function->image, leaf->image_address);
	return rule && dwarf_frame_cfa(rule, &ops, &count) == 0 && count == 1 &&
			       ops->atom == DW_OP_bregx && ops->number == X86_RSP
		       ? ops->number2 - 8
		       : UNKNOWN;
}

const struct code_point *unwind_leaf_caller(struct walk *walk, struct thread_state *state,
					    const struct event_sample *taken,
					    const struct code_point *leaf)
{
	const struct sample *sample = &taken->sample;
	const struct abi *abi = abi_of(walk, sample);
	const char *arch = walk->decoding->snapshot->machine.arch;
	const struct code_point *caller;
	uint64_t link = abi && abi->is_arm64 ? sampled_register(taken, ARM64_LR) : 0;

	if (link)
		return is_link_register_live(leaf)
			       ? locate_caller(walk, state, abi, link - 1, sample->sample_id.time)
			       : NULL;
	if (!sample->stack_size || !arch || strcmp(arch, abis->arch) != 0 ||
	    !read_stack(&(struct unwinder){ .sample = sample }, return_address_offset(leaf), &link))
		return NULL;
	caller = locate_caller(walk, state, abis, link - 1, sample->sample_id.time);
	/* Go's assembly code switches stacks without saying so in its table. */
	return caller && may_call(caller, leaf, true) ? caller : NULL;
}
