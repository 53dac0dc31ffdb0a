// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that follows the guest's execution and feeds a trace unit for each CPU.
 *
 * QEMU runs the guest in blocks, each of which has at most one branch, at its end. The plugin is
 * called before each block and before its last instruction. How a block ended is known when
 * the next one starts: from that block's address, or, if it is the kernel's, from the address that
 * the interrupt has saved. Interrupts come between blocks, but a fault can end one anywhere.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

#include "pt_unit.h"
#include "qemu_api.h"

enum {
	MAX_CPUS = 256,
	MAX_INSTRUCTION_SIZE = 15,
	/* Reading the clock costs more than a block does. */
	BLOCKS_PER_TICK = 8,
};

struct block {
	enum branch_kind kind; /* of the last instruction */
	uint16_t count;
	uint16_t offsets[]; /* of each instruction, and of the end */
};

struct cpu {
	_Alignas(64) struct pt_unit unit;
	const struct block *block; /* the traced one that is running, or NULL */
	uint64_t block_address;
	bool reached_last;
	unsigned int blocks_since_tick;
};

/* The start of QEMU's CPUX86State. */
struct registers {
	uint64_t rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8_to_r15[8];
	uint64_t rip;
};

/*
 * QEMU reuses a block wherever its physical page is mapped, so the address at which it was
 * translated need not be the one at which it runs. Version 7.2 has no call that reads a register.
 * But the generated code keeps the CPU's state in the host's rbp (TCG_AREG0), which a callback
 * saves in its frame. Between blocks, that state is up to date.
 */
#define GUEST_REGISTERS() (*(const struct registers *const *)__builtin_frame_address(0))

int qemu_plugin_version = QEMU_INTERFACE_VERSION;

static struct cpu cpus[MAX_CPUS];

/* The guest's TSC is the host's plus a constant. No request can overestimate it. */
static _Atomic int64_t tsc_offset = INT64_MIN;

static uint64_t guest_tsc(void)
{
	return __rdtsc() + (uint64_t)atomic_load_explicit(&tsc_offset, memory_order_relaxed);
}

static void tick(struct cpu *cpu, uint64_t ip)
{
	cpu->blocks_since_tick = 0;
	pt_unit_tick(&cpu->unit, guest_tsc(), ip);
}

/* Counts the running block's instructions that lie before STOP. */
static void retire_until(struct cpu *cpu, uint64_t stop)
{
	uint16_t count = 0;

	while (count < cpu->block->count && cpu->block_address + cpu->block->offsets[count] < stop)
		count++;
	cpu->unit.request->instructions += count;
}

static uint64_t last_address(const struct cpu *cpu)
{
	return cpu->block_address + cpu->block->offsets[cpu->block->count - 1];
}

static void retire_block(struct cpu *cpu, uint64_t next)
{
	const struct block *block = cpu->block;

	cpu->unit.request->instructions += block->count;
	pt_unit_branch(&cpu->unit, block->kind, cpu->block_address + block->offsets[block->count],
		       next);
}

static void before_user_block(unsigned int index, void *block)
{
	struct cpu *cpu = &cpus[index];
	uint64_t address;

	if (!cpu->unit.request)
		return;
	address = GUEST_REGISTERS()->rip;
	/* QEMU starts a string instruction again for each round, and an atomic one if it must. */
	if (cpu->block && (!cpu->reached_last ||
			   (address == last_address(cpu) && cpu->block->kind == BRANCH_NONE)))
		retire_until(cpu, address);
	else if (cpu->block)
		retire_block(cpu, address);
	if (!cpu->unit.in_flow && pt_unit_traces(&cpu->unit, address)) {
		tick(cpu, address);
		pt_unit_enable(&cpu->unit, address);
	} else if (++cpu->blocks_since_tick >= BLOCKS_PER_TICK) {
		tick(cpu, address);
	}
	cpu->block = cpu->unit.in_flow ? block : NULL;
	cpu->block_address = address;
	cpu->reached_last = false;
}

static void before_last_instruction(unsigned int index, void *unused)
{
	(void)unused;
	cpus[index].reached_last = true;
}

static uint64_t interrupted_address(const struct pt_unit *unit, uint64_t handler)
{
	uint64_t saved_ip = unit->request->saved_ip;

	for (int i = 0; i < PT_MAX_IST_VECTORS; i++)
		if (unit->request->ist_vectors[i].handler == handler)
			saved_ip = unit->request->ist_vectors[i].saved_ip;
	return *(const uint64_t *)(unit->ram + saved_ip);
}

static void enter_kernel(struct cpu *cpu, uint64_t handler)
{
	enum branch_kind kind = cpu->reached_last ? cpu->block->kind : BRANCH_NONE;
	uint64_t address;

	if (kind == BRANCH_SYSCALL) {
		cpu->unit.request->instructions += cpu->block->count;
		pt_unit_syscall(&cpu->unit);
		return;
	}
	/* PT gives the address of an int3, although the stack has the one after it. */
	address = kind == BRANCH_SOFTWARE_INTERRUPT ? last_address(cpu)
						    : interrupted_address(&cpu->unit, handler);
	if (!cpu->reached_last || address == last_address(cpu))
		retire_until(cpu, address);
	else
		retire_block(cpu, address);
	if (cpu->unit.in_flow) {
		tick(cpu, address);
		pt_unit_interrupt(&cpu->unit, address);
	}
}

static void before_kernel_block(unsigned int index, void *unused)
{
	struct cpu *cpu = &cpus[index];

	(void)unused;
	if (cpu->block)
		enter_kernel(cpu, GUEST_REGISTERS()->rip);
	cpu->block = NULL;
	/* Timing packets go on while the CPU runs code that is not traced. */
	if (cpu->unit.request && ++cpu->blocks_since_tick >= BLOCKS_PER_TICK)
		tick(cpu, 0);
}

/* The guest's memory is one block in the host's, so the doorbell's two addresses locate it. */
static void before_doorbell(unsigned int index, void *host_address)
{
	const struct registers *registers = GUEST_REGISTERS();
	uint8_t *ram = (uint8_t *)host_address - registers->rsi;
	struct pt_request *request = (struct pt_request *)(ram + registers->rdi);
	struct pt_unit *unit = &cpus[index].unit;
	int64_t offset = (int64_t)(request->tsc - __rdtsc());

	if (request->command == PT_SET_CLOCK && offset > tsc_offset)
		tsc_offset = offset;
	else if (request->command == PT_START)
		pt_unit_start(unit, request, ram, guest_tsc());
	else if (request->command == PT_STOP)
		pt_unit_stop(unit);
	request->answered = true;
}

static bool is_prefix(uint8_t byte)
{
	static const uint8_t legacy[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					  0x66, 0x67, 0xf0, 0xf2, 0xf3 };

	return (byte & 0xf0) == 0x40 || memchr(legacy, byte, sizeof(legacy));
}

/* CODE has zeros after the instruction. */
static enum branch_kind classify(const uint8_t *code)
{
	static const enum branch_kind by_opcode[256] = {
		[0xc2] = BRANCH_RETURN,
		[0xc3] = BRANCH_RETURN,
		[0xca] = BRANCH_INDIRECT_JUMP,
		[0xcb] = BRANCH_INDIRECT_JUMP,
		[0xcc] = BRANCH_SOFTWARE_INTERRUPT,
		[0xcd] = BRANCH_SOFTWARE_INTERRUPT,
		[0xcf] = BRANCH_INDIRECT_JUMP,
		[0xe8] = BRANCH_CALL,
		[0xe9] = BRANCH_JUMP,
		[0xeb] = BRANCH_JUMP,
	};
	/* Opcode 0xff has its operation in the ModRM byte. */
	static const enum branch_kind by_modrm[8] = {
		[2] = BRANCH_INDIRECT_CALL,
		[3] = BRANCH_INDIRECT_JUMP,
		[4] = BRANCH_INDIRECT_JUMP,
		[5] = BRANCH_INDIRECT_JUMP,
	};

	while (is_prefix(*code))
		code++;
	if ((code[0] & 0xf0) == 0x70 || (code[0] & 0xfc) == 0xe0 ||
	    (code[0] == 0x0f && (code[1] & 0xf0) == 0x80))
		return BRANCH_CONDITIONAL;
	if (code[0] == 0x0f && code[1] == 0x05)
		return BRANCH_SYSCALL;
	return code[0] == 0xff ? by_modrm[code[1] >> 3 & 7] : by_opcode[code[0]];
}

static void read_instruction(const struct qemu_plugin_insn *insn, uint8_t *code)
{
#if QEMU_VERSION >= 901
	qemu_plugin_insn_data(insn, code, qemu_plugin_insn_size(insn));
#else
	memcpy(code, qemu_plugin_insn_data(insn), qemu_plugin_insn_size(insn));
#endif
}

static void translate_kernel_block(struct qemu_plugin_tb *tb)
{
	static const uint8_t doorbell[] = { PT_DOORBELL };
	struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(tb, 0);
	uint8_t code[MAX_INSTRUCTION_SIZE] = { 0 };

	read_instruction(first, code);
	qemu_plugin_register_vcpu_tb_exec_cb(
		tb,
		memcmp(code, doorbell, sizeof(doorbell)) ? before_kernel_block : before_doorbell,
		QEMU_CALLBACK_READS_NO_REGISTERS, qemu_plugin_insn_haddr(first));
}

/* QEMU does not say when it drops a block, so the descriptions are never freed. */
static void translate_user_block(struct qemu_plugin_tb *tb)
{
	size_t count = qemu_plugin_tb_n_insns(tb);
	struct qemu_plugin_insn *last = qemu_plugin_tb_get_insn(tb, count - 1);
	struct block *block = malloc(sizeof(*block) + (count + 1) * sizeof(block->offsets[0]));
	uint8_t code[MAX_INSTRUCTION_SIZE + 2] = { 0 };

	if (!block)
		abort();
	read_instruction(last, code);
	block->kind = classify(code);
	block->count = (uint16_t)count;
	for (size_t i = 0; i < count; i++)
		block->offsets[i] =
			(uint16_t)(qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(tb, i)) -
				   qemu_plugin_tb_vaddr(tb));
	block->offsets[count] = (uint16_t)(block->offsets[count - 1] + qemu_plugin_insn_size(last));
	qemu_plugin_register_vcpu_tb_exec_cb(tb, before_user_block,
					     QEMU_CALLBACK_READS_NO_REGISTERS, block);
	qemu_plugin_register_vcpu_insn_exec_cb(last, before_last_instruction,
					       QEMU_CALLBACK_READS_NO_REGISTERS, NULL);
}

static void translate(uint64_t id, struct qemu_plugin_tb *tb)
{
	(void)id;
	if (qemu_plugin_tb_vaddr(tb) >> 63)
		translate_kernel_block(tb);
	else
		translate_user_block(tb);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv)
{
	(void)info;
	(void)argc;
	(void)argv;
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate);
	return 0;
}
