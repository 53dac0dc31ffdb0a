/* What the processor says about itself. */
#ifndef ARCH_CPU_H
#define ARCH_CPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The model as perf.data spells it: "GenuineIntel,6,85,4", or Arm's MIDR. False if unknown. */
bool cpu_identity(char *out, size_t size);

/* Whether /proc/cpuinfo lists FLAG. */
bool cpu_has_flag(const char *flag);

/* These are false on any other architecture. */
bool cpu_is_intel(void);
bool cpu_is_arm64(void);

/* Whether the kernel runs with page-table isolation. */
bool cpu_isolates_page_tables(void);

/* The registers that an unwinder needs, as sample_regs_user. 0 if they are not known here. */
uint64_t cpu_unwind_registers(void);

/* Where a function's return address is, at its entry and at its exits. */
struct call_convention {
	/* As sample_regs_user: the link register if there is one, then the stack pointer. */
	uint64_t registers;
	bool pushes_return; /* it is at the top of the stack, not in a register */
};

struct call_convention cpu_call_convention(void);

#endif
