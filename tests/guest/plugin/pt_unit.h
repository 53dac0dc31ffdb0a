/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's trace unit: turns the branches of user space into Intel PT packets, as the Intel SDM
 * describes them (volume 3, "Intel Processor Trace"), and writes them to the guest's AUX buffer.
 * Only that CPU's thread calls it. No call can fail.
 */
#ifndef PT_UNIT_H
#define PT_UNIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../module/pt_request.h"

enum {
	PT_FIFO_SIZE = 512,
	PT_RETURN_STACK_SIZE = 64,
};

enum branch_kind {
	BRANCH_NONE,
	BRANCH_CONDITIONAL,
	BRANCH_JUMP,
	BRANCH_CALL,
	BRANCH_INDIRECT_JUMP,
	BRANCH_INDIRECT_CALL,
	BRANCH_RETURN,
	BRANCH_SYSCALL,
	BRANCH_SOFTWARE_INTERRUPT,
};

/* Start with all zeros. */
struct pt_unit {
	struct pt_request *request; /* NULL while it is stopped */
	uint8_t *ram;               /* the guest's physical address 0 */
	bool in_flow;               /* the SDM's PacketEn: the running code is traced */

	/* Packets wait here, so that they reach memory late and not in whole packets. */
	uint8_t fifo[PT_FIFO_SIZE];
	size_t fifo_used;
	uint64_t psb_countdown; /* bytes */

	unsigned int tnt_bits, tnt_count;
	uint64_t last_ip;
	bool last_ip_is_valid;
	uint64_t last_mtc;
	uint64_t returns[PT_RETURN_STACK_SIZE]; /* circular */
	unsigned int return_top, return_count;
};

/* Both are called from the kernel, where no flow is traced. */
void pt_unit_start(struct pt_unit *unit, struct pt_request *request, uint8_t *ram, uint64_t tsc);
void pt_unit_stop(struct pt_unit *unit);

/* Writes the timing packets and the PSB+ that are due. IP is the next instruction to run. */
void pt_unit_tick(struct pt_unit *unit, uint64_t tsc, uint64_t ip);

/* Whether the configuration and its address filters let the code at IP be traced. */
bool pt_unit_traces(const struct pt_unit *unit, uint64_t ip);

/* Traced code starts to run at IP. */
void pt_unit_enable(struct pt_unit *unit, uint64_t ip);

/* An instruction has retired. AFTER is the address that follows it, and TARGET the next to run. */
void pt_unit_branch(struct pt_unit *unit, enum branch_kind kind, uint64_t after, uint64_t target);

/* The kernel is entered: by a system call, or by an interrupt or exception before IP. */
void pt_unit_syscall(struct pt_unit *unit);
void pt_unit_interrupt(struct pt_unit *unit, uint64_t ip);

#endif
