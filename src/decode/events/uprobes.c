/* Maps the flow in the [uprobes] page back to the probed instruction. See uprobes.h. */
#include "decode/events/uprobes.h"

#include <string.h>

#include "arch/cpu.h"
#include "base/cursor.h"
#include "decode/events/calls.h"

struct probed_instruction {
	enum branch branch;
	/*
	 * The target of a branch that the kernel emulates, or UNKNOWN if it can be any address. 0
	 * for other instructions.
	 */
	uint64_t target;
};

static bool is_x86(const struct walk *walk)
{
	const char *arch = walk->decoding->snapshot->machine.arch;

	return !arch || strcmp(arch, "aarch64") != 0;
}

/* Capstone is optional, and only these few opcodes matter. */
static struct probed_instruction classify_x86(struct cursor code, uint64_t address, bool wide)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x67, 0xf2, 0xf3 };
	const uint8_t *start = code.at;
	uint8_t opcode = cursor_u8(&code);
	int64_t distance;

	while (memchr(prefixes, opcode, sizeof(prefixes)) || (wide && opcode >> 4 == 4))
		opcode = cursor_u8(&code);
	if (opcode == 0xc2 || opcode == 0xc3)
		return (struct probed_instruction){ BRANCH_RETURN, 0 };
	if (opcode == 0xff && (cursor_u8(&code) >> 3 & 7) == 2)
		return (struct probed_instruction){ BRANCH_CALL, 0 };
	if (opcode == 0xeb || opcode >> 4 == 7)
		distance = (cursor_u8(&code) ^ 0x80) - 0x80;
	else if (opcode == 0xe8 || opcode == 0xe9 || (opcode == 0x0f && cursor_u8(&code) >> 4 == 8))
		distance = (int32_t)cursor_u32(&code);
	else
		return (struct probed_instruction){ BRANCH_OTHER, 0 };
	return (struct probed_instruction){ opcode == 0xe8 ? BRANCH_CALL : BRANCH_OTHER,
					    address + (uint64_t)(code.at - start + distance) };
}

/* On arm64, the kernel emulates every branch that can be probed, so none runs in a slot. */
static struct probed_instruction classify_arm64(uint32_t word)
{
	bool calls = (word & 0xfc000000) == 0x94000000 || (word & 0xfffffc1f) == 0xd63f0000;

	if ((word & 0xfffffc1f) == 0xd65f0000)
		return (struct probed_instruction){ BRANCH_RETURN, UNKNOWN };
	if (calls)
		return (struct probed_instruction){ BRANCH_CALL, UNKNOWN };
	return (struct probed_instruction){ BRANCH_OTHER, arm64_may_branch(word) ? UNKNOWN : 0 };
}

static struct probed_instruction classify(struct walk *walk, struct thread_state *state,
					  uint64_t time)
{
	const struct code_point *at = walk_locate(walk, state, state->trap, time);
	struct image *image = at->function->image;
	size_t size = 0;
	const uint8_t *code = image_code(image, at->image_address, &size);
	struct cursor cursor = cursor_over(code, size);

	if (!code)
		return (struct probed_instruction){ BRANCH_OTHER, 0 };
	if (!is_x86(walk))
		return classify_arm64(cursor_u32(&cursor));
	return classify_x86(cursor, state->trap, image->file.bytes[EI_CLASS] == ELFCLASS64);
}

static bool is_in_page(struct walk *walk, struct thread_state *state, uint64_t address,
		       uint64_t time)
{
	return walk->decoding->machine.images.has_uprobes &&
	       walk_locate(walk, state, address, time)->function->image->is_uprobes;
}

/* The thread trapped, and now continues at another address that is not in a slot. */
static void on_emulated_branch(struct walk *walk, struct thread_state *state,
			       const struct step *step)
{
	uint64_t trap = state->trap;
	struct probed_instruction probed = { BRANCH_RETURN, step->address };

	if (!is_in_page(walk, state, trap, step->time_ns))
		probed = classify(walk, state, step->time_ns);
	if (probed.target != step->address && probed.target != UNKNOWN)
		return;
	calls_interrupt(walk, state, &(struct step){ step->time_ns, trap, .kind = STEP_INTERRUPT });
	state->left = (struct last_branch){ .from = trap, .branch = probed.branch };
}

static struct step on_slot(struct walk *walk, struct thread_state *state, struct step step,
			   uint64_t offset)
{
	/*
	 * If the trap was not traced, the slot gets its own frame, which returns to the probed
	 * function.
	 */
	if (!state->trap || is_in_page(walk, state, state->trap, step.time_ns)) {
		state->trap = step.address;
		return step;
	}
	step.address = state->trap + offset;
	if (step.kind == STEP_RANGE) {
		step.value = step.address;
		step.detail = (uint8_t)classify(walk, state, step.time_ns).branch;
		/* On arm64 the single step ends at the start of the next slot. */
		state->trap += is_x86(walk) ? 0 : UPROBES_ARM64_SLOT_SIZE;
	}
	return step;
}

struct step uprobes_translate(struct walk *walk, struct thread_state *state,
			      const struct step *step)
{
	if (is_kernel_address(step->address))
		return *step;
	if (is_in_page(walk, state, step->address, step->time_ns)) {
		uint64_t slot_size = is_x86(walk) ? UPROBES_X86_SLOT_SIZE : UPROBES_ARM64_SLOT_SIZE;
		uint64_t offset = step->address % UPROBES_PAGE_SIZE;

		if (offset >= slot_size)
			return on_slot(walk, state, *step, offset % slot_size);
		/* arm64 emulates a probed return, which may be the one that leads here. */
		if (state->trap && !is_in_page(walk, state, state->trap, step->time_ns))
			on_emulated_branch(walk, state, step);
		/*
		 * The trampoline takes the place of the function that returns to it, as in a tail
		 * call.
		 */
		if (state->left.branch == BRANCH_RETURN)
			state->left.branch = BRANCH_OTHER;
		state->trap = step->kind == STEP_INTERRUPT ? step->address : 0;
		return *step;
	}
	if (state->trap && state->trap != step->address)
		on_emulated_branch(walk, state, step);
	state->trap = step->kind == STEP_INTERRUPT && step->detail != INTERRUPT_NO_BREAKPOINT
			      ? step->address
			      : 0;
	return *step;
}
