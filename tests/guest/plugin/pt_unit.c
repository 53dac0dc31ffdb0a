// SPDX-License-Identifier: GPL-2.0
/* The order of the packets and their padding follow a capture from a Skylake CPU. */
#include "pt_unit.h"

#include <string.h>

enum {
	OPCODE_TIP = 0x0d,
	OPCODE_TIP_PGE = 0x11,
	OPCODE_TIP_PGD = 0x01,
	OPCODE_FUP = 0x1d,
	OPCODE_MTC = 0x59,
	OPCODE_TSC = 0x19,
	OPCODE_TMA = 0x7302,
	OPCODE_CBR = 0x0302,
	OPCODE_PSB = 0x82028202,
	OPCODE_PSBEND = 0x2302,
	MODE_OUTSIDE_TRANSACTION = 0x2099,
	MODE_64_BIT = 0x0199,
};

enum {
	TNT_BITS = 6,
	/* Memory is written in pieces of this size, and a stop pads the trace to a whole one. */
	PIECE_SIZE = 16,
	/* When the FIFO holds this much, the older half goes to memory. */
	FIFO_THRESHOLD = 128,
	/*
	 * A longer silence means that the CPU was halted, or that the host did not run it. That is
	 * written as a wake-up from a sleep state, in which the trace unit had no clock.
	 */
	MAX_MISSED_MTCS = 128,
};

static void write_to_memory(struct pt_unit *unit, size_t size)
{
	struct pt_request *request = unit->request;
	const uint64_t *pages = (const uint64_t *)(unit->ram + request->page_table);

	for (size_t done = 0, piece; done < size && request->room; done += piece) {
		piece = PIECE_SIZE - request->position % PIECE_SIZE;
		if (piece > size - done)
			piece = size - done;
		if (piece > request->room)
			piece = request->room;
		memcpy(unit->ram + pages[request->position / PT_PAGE_SIZE] +
			       request->position % PT_PAGE_SIZE,
		       unit->fifo + done, piece);
		request->position = (request->position + piece) & (request->size - 1);
		request->room -= piece;
		*(uint64_t *)(unit->ram + request->byte_count) += piece;
	}
	unit->fifo_used -= size;
	memmove(unit->fifo, unit->fifo + size, unit->fifo_used);
}

/* Adds the SIZE low bytes of VALUE. */
static void put(struct pt_unit *unit, uint64_t value, size_t size)
{
	memcpy(unit->fifo + unit->fifo_used, &value, sizeof(value));
	unit->fifo_used += size;
	unit->psb_countdown -= size < unit->psb_countdown ? size : unit->psb_countdown;
	if (unit->fifo_used >= FIFO_THRESHOLD)
		write_to_memory(unit, FIFO_THRESHOLD / 2);
}

/* Pads until the next byte is at OFFSET in a block of SIZE bytes. */
static void pad_to(struct pt_unit *unit, size_t offset, size_t size)
{
	while (unit->request->room && (unit->request->position + unit->fifo_used) % size != offset)
		put(unit, 0, 1);
}

static void flush_tnt(struct pt_unit *unit)
{
	if (unit->tnt_count)
		put(unit, (1U << unit->tnt_count | unit->tnt_bits) << 1, 1);
	unit->tnt_bits = unit->tnt_count = 0;
}

static void put_tnt(struct pt_unit *unit, bool taken)
{
	unit->tnt_bits = unit->tnt_bits << 1 | taken;
	if (++unit->tnt_count == TNT_BITS)
		flush_tnt(unit);
}

/* Only the bytes that differ from the last address are sent. */
static void put_ip(struct pt_unit *unit, unsigned int opcode, uint64_t ip)
{
	uint64_t changed = unit->last_ip_is_valid ? ip ^ unit->last_ip : UINT64_MAX;
	unsigned int words = changed >> 32 ? 3 : changed >> 16 ? 2 : 1;

	flush_tnt(unit);
	put(unit, opcode | words << 5 | ip << 8, 1 + 2 * words);
	unit->last_ip = ip;
	unit->last_ip_is_valid = true;
}

static uint64_t mtc_at(const struct pt_unit *unit, uint64_t tsc)
{
	return tsc / PT_CRYSTAL_RATIO >> PT_FIELD(unit->request->config, PT_MTC_PERIOD_SHIFT);
}

/* The TSC packet's value straddles two pieces, so a reader can see half of it. */
static void put_clocks(struct pt_unit *unit, uint64_t tsc)
{
	uint64_t config = unit->request->config;

	flush_tnt(unit);
	if (config & PT_TSC) {
		pad_to(unit, 6, 8);
		put(unit, OPCODE_TSC | tsc << 8, 8);
		put(unit, 0, 8);
	}
	if ((config & PT_TSC) && (config & PT_MTC)) {
		put(unit,
		    OPCODE_TMA | (tsc / PT_CRYSTAL_RATIO & 0xffff) << 16 |
			    tsc % PT_CRYSTAL_RATIO << 40,
		    7);
		put(unit, 0, 3);
	}
	put(unit, OPCODE_CBR | PT_BUS_RATIO << 16, 4);
	unit->last_mtc = mtc_at(unit, tsc);
}

static void put_psb(struct pt_unit *unit, uint64_t tsc, uint64_t ip)
{
	flush_tnt(unit);
	pad_to(unit, 0, 8);
	unit->psb_countdown = 2048ULL << PT_FIELD(unit->request->config, PT_PSB_PERIOD_SHIFT);
	unit->last_ip_is_valid = false;
	unit->return_count = 0;
	for (int i = 0; i < 4; i++)
		put(unit, OPCODE_PSB, 4);
	put(unit, 0, 3);
	if (unit->in_flow) {
		put(unit, MODE_OUTSIDE_TRANSACTION, 2);
		put(unit, MODE_64_BIT, 2);
		put_ip(unit, OPCODE_FUP, ip);
	}
	/* Hardware has a PIP packet here, but only if it traces the kernel. */
	put(unit, 0, 8);
	put(unit, 0, 8);
	put(unit, 0, 3);
	put_clocks(unit, tsc);
	put(unit, OPCODE_PSBEND, 2);
}

void pt_unit_start(struct pt_unit *unit, struct pt_request *request, uint8_t *ram, uint64_t tsc)
{
	unit->request = request;
	unit->ram = ram;
	unit->last_ip_is_valid = false;
	if (request->want_psb)
		put_psb(unit, tsc, 0);
	else
		put_clocks(unit, tsc);
}

void pt_unit_stop(struct pt_unit *unit)
{
	pad_to(unit, 0, PIECE_SIZE);
	write_to_memory(unit, unit->fifo_used);
	unit->request = NULL;
}

void pt_unit_tick(struct pt_unit *unit, uint64_t tsc, uint64_t ip)
{
	uint64_t mtc = mtc_at(unit, tsc);

	if ((unit->request->config & PT_MTC) && mtc > unit->last_mtc) {
		flush_tnt(unit);
		if (mtc - unit->last_mtc > MAX_MISSED_MTCS)
			put_clocks(unit, tsc);
		while (unit->last_mtc < mtc)
			put(unit, OPCODE_MTC | ++unit->last_mtc << 8, 2);
	}
	if (!unit->psb_countdown)
		put_psb(unit, tsc, ip);
}

bool pt_unit_traces(const struct pt_unit *unit, uint64_t ip)
{
	const struct pt_request *request = unit->request;
	bool inside = !request->range_count;

	for (uint32_t i = 0; i < request->range_count; i++)
		inside |= ip - request->ranges[i].start < request->ranges[i].size;
	return inside && (request->config & PT_BRANCH);
}

void pt_unit_enable(struct pt_unit *unit, uint64_t ip)
{
	put(unit, MODE_64_BIT, 2);
	put_ip(unit, OPCODE_TIP_PGE, ip);
	unit->in_flow = true;
}

/* A return is not compressed if its call came before an untraced stretch. */
static void leave_flow(struct pt_unit *unit)
{
	unit->in_flow = false;
	unit->return_count = 0;
}

static void push_return(struct pt_unit *unit, uint64_t address)
{
	unit->returns[unit->return_top++ % PT_RETURN_STACK_SIZE] = address;
	unit->return_count += unit->return_count < PT_RETURN_STACK_SIZE;
}

static void put_return(struct pt_unit *unit, uint64_t target)
{
	if (!(unit->request->config & PT_NORETCOMP) && unit->return_count &&
	    unit->returns[--unit->return_top % PT_RETURN_STACK_SIZE] == target) {
		unit->return_count--;
		put_tnt(unit, true);
	} else {
		unit->return_count = 0;
		put_ip(unit, OPCODE_TIP, target);
	}
}

void pt_unit_branch(struct pt_unit *unit, enum branch_kind kind, uint64_t after, uint64_t target)
{
	if (unit->request->range_count && !pt_unit_traces(unit, target)) {
		put_ip(unit, OPCODE_TIP_PGD, target);
		leave_flow(unit);
		return;
	}
	switch (kind) {
	case BRANCH_CONDITIONAL:
		put_tnt(unit, target != after);
		break;
	case BRANCH_CALL:
		/* A call to the next instruction only reads the address, and never returns. */
		if (target != after)
			push_return(unit, after);
		break;
	case BRANCH_INDIRECT_CALL:
		push_return(unit, after);
		put_ip(unit, OPCODE_TIP, target);
		break;
	case BRANCH_INDIRECT_JUMP:
		put_ip(unit, OPCODE_TIP, target);
		break;
	case BRANCH_RETURN:
		put_return(unit, target);
		break;
	default:
		break;
	}
}

void pt_unit_syscall(struct pt_unit *unit)
{
	flush_tnt(unit);
	put(unit, OPCODE_TIP_PGD, 1);
	leave_flow(unit);
}

void pt_unit_interrupt(struct pt_unit *unit, uint64_t ip)
{
	put_ip(unit, OPCODE_FUP, ip);
	pt_unit_syscall(unit);
}
