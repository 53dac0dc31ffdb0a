/* What uprobes do to a run, after arch/x86/kernel/uprobes.c and arch/arm64/kernel/probes. */
#include <stdlib.h>

#include "base/memory.h"
#include "decode/encode.h"
#include "support/traces.h"

enum {
	X86_SLOT_SIZE = 128,
	ARM_SLOT_SIZE = 4,
	SLOTS_USED = 3,
};

static void add(struct run *run, struct instruction instruction)
{
	*ARRAY_ADD(run->instructions, run->count) = instruction;
}

static void add_trap(struct run *run, const struct variant *variant, uint64_t address,
		     uint64_t resume_at)
{
	if (!variant->traced_traps) {
		add(run, (struct instruction){ address, resume_at, .kind = TRAP });
		return;
	}
	add(run, (struct instruction){ address, KERNEL_START, .kind = TRACED_TRAP });
	add(run, (struct instruction){ KERNEL_START, resume_at, 2, .kind = INDIRECT_JUMP });
}

static void add_trampoline(struct run *run, const struct variant *variant, uint64_t caller)
{
	static const struct {
		uint8_t size;
		enum instruction_kind kind;
	} code[] = { { 1, PLAIN },   { 1, PLAIN }, { 2, PLAIN }, { 7, PLAIN },
		     { 2, SYSCALL }, { 2, PLAIN }, { 1, PLAIN }, { 1, RETURN } };
	uint64_t address = UPROBES_PAGE;

	if (!variant->probe_syscall) {
		add_trap(run, variant, address, caller);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(code); address += code[i++].size)
		add(run, (struct instruction){
				 address, code[i].kind == RETURN ? caller : address + code[i].size,
				 code[i].size, .kind = code[i].kind });
}

/* The kernel emulates direct branches, and on arm64 all. The rest is single-stepped in a slot. */
static void add_probed(struct run *run, const struct variant *variant,
		       struct instruction instruction)
{
	uint64_t slot = UPROBES_PAGE +
			(is_arm() ? ARM_SLOT_SIZE : X86_SLOT_SIZE) * (1 + run->count % SLOTS_USED);
	uint64_t next = instruction.next;

	if (instruction.kind == JUMP || instruction.kind == CALL ||
	    instruction.kind == CONDITIONAL || (is_arm() && instruction.kind != PLAIN)) {
		add_trap(run, variant, instruction.address, next);
		return;
	}
	add_trap(run, variant, instruction.address, slot);
	instruction.probed = instruction.address;
	instruction.address = slot;
	if (instruction.kind == PLAIN)
		instruction.next = slot + instruction.size;
	add(run, instruction);
	add_trap(run, variant, instruction.next, next);
}

static bool is_chosen(const struct instruction *instruction, uint64_t one_in)
{
	return one_in && instruction->next && instruction->size && instruction->kind != SYSCALL &&
	       instruction->kind != BARRIER && instruction->address % 4096 % one_in == 0;
}

void add_probes(struct run *run, const struct variant *variant)
{
	struct run probed = { 0 };

	for (size_t i = 0; i < run->count; i++) {
		struct instruction instruction = run->instructions[i];
		bool redirected = instruction.kind == RETURN &&
				  is_chosen(&instruction, variant->return_probes);

		if (redirected)
			instruction.next = UPROBES_PAGE;
		if (is_chosen(&instruction, variant->probes))
			add_probed(&probed, variant, instruction);
		else
			add(&probed, instruction);
		if (redirected)
			add_trampoline(&probed, variant, run->instructions[i].next);
	}
	free(run->instructions);
	*run = probed;
}
