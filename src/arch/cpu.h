/* What the processor says about itself. */
#ifndef ARCH_CPU_H
#define ARCH_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The model as perf.data spells it: "GenuineIntel,6,85,4", or Arm's MIDR. False if unknown. */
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

/* From text that cpu_identity gave, or NULL. The result may be a design that is not listed. */
enum arm_core cpu_arm_core_of(const char *identity);

/* ARM_CORE_UNKNOWN if CPU is offline, or is no Arm core. */
enum arm_core cpu_arm_core(int cpu);

/* Whether an arm64 instruction is in the group of branch and system ones, and is no system one. */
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

/* The registers that an unwinder needs, as sample_regs_user. 0 if they are not known here. */
uint64_t cpu_unwind_registers(void);

/* The register that unwinds frames with SVE vectors in them. Most PMUs refuse it. 0 without SVE. */
uint64_t cpu_vector_length_register(void);

/* The register that a chain of frame pointers needs to show a leaf's caller, or 0. */
uint64_t cpu_link_register(void);

/* Where a function's return address is, at its entry and at its exits. */
struct call_convention {
	/* As sample_regs_user: the link register if there is one, then the stack pointer. */
	uint64_t registers;
	bool pushes_return; /* it is at the top of the stack, not in a register */
};

struct call_convention cpu_call_convention(void);

#endif
