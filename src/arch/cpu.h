/* Identifies the processor and its features. */
#ifndef ARCH_CPU_H
#define ARCH_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Writes the CPU model as perf.data stores it: "GenuineIntel,6,85,4", or the MIDR on Arm. Returns
 * false if it is unknown.
 */
bool cpu_identity(char *out, size_t size);

/* Arm's core designs, by the implementer and part number in MIDR_EL1. */
enum arm_core {
	ARM_CORE_UNKNOWN,
	ARM_NEOVERSE_N1 = 0x41d0c,
	ARM_NEOVERSE_V1 = 0x41d40,
	ARM_CORTEX_X1 = 0x41d44,
	ARM_CORTEX_A710 = 0x41d47,
	ARM_CORTEX_X2 = 0x41d48,
	ARM_NEOVERSE_N2 = 0x41d49,
	ARM_CORTEX_A78C = 0x41d4b,
	ARM_CORTEX_X1C = 0x41d4c,
	ARM_CORTEX_A715 = 0x41d4d,
	ARM_CORTEX_X3 = 0x41d4e,
	ARM_NEOVERSE_V2 = 0x41d4f,
	ARM_CORTEX_A720 = 0x41d81,
	ARM_CORTEX_X4 = 0x41d82,
	ARM_NEOVERSE_V3 = 0x41d84,
	ARM_CORTEX_X925 = 0x41d85,
	ARM_CORTEX_A725 = 0x41d87,
	ARM_CORTEX_A720AE = 0x41d89,
	ARM_COBALT_100 = 0x6dd49,
	ARM_AMPERE_1A = 0xc0ac4,
};

/* Parses the output of cpu_identity, or NULL. The result may be a design that is not listed. */
enum arm_core cpu_arm_core_of(const char *identity);

/* Returns ARM_CORE_UNKNOWN if CPU is offline or is not an Arm core. */
enum arm_core cpu_arm_core(int cpu);

/*
 * Whether an arm64 instruction is in the branch and system group, and is not a system instruction.
 */
static inline bool arm64_may_branch(uint32_t word)
{
	return (word & 0x1c000000) == 0x14000000 && word >> 24 != 0xd5;
}

/* Whether /proc/cpuinfo lists FLAG. */
bool cpu_has_flag(const char *flag);

/* These are false on any other architecture. */
bool cpu_is_intel(void);
bool cpu_is_arm64(void);

/* Whether the kernel runs with page-table isolation. */
bool cpu_isolates_page_tables(void);

/* The registers that an unwinder needs, as a sample_regs_user mask. 0 on other architectures. */
uint64_t cpu_unwind_registers(void);

/*
 * The mask of the register that is needed to unwind frames that contain SVE vectors, or 0 without
 * SVE. Most PMUs reject this register.
 */
uint64_t cpu_vector_length_register(void);

enum {
	MAX_FRAME_REGISTERS = 4
};

/*
 * The few registers that unwinding can hardly do without. The last two are the stack pointer and
 * the instruction pointer. 0 on other architectures.
 */
uint64_t cpu_frame_registers(void);

/* The mask of the register that frame-pointer unwinding needs to find a leaf's caller, or 0. */
uint64_t cpu_link_register(void);

/* Where to find a function's return address, at its entry and at its exits. */
struct call_convention {
	/* A sample_regs_user mask: the link register if there is one, then the stack pointer. */
	uint64_t registers;
	bool pushes_return; /* the address is on top of the stack, not in a register */
};

struct call_convention cpu_call_convention(void);

#endif
