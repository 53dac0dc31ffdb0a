/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How fakeaux drives the trace unit in the QEMU plugin; shared by both. It takes the place of PT's
 * MSRs. The driver fills in a request and executes the doorbell instruction, with the request's
 * address in rdi and the instruction's own in rsi. The plugin has answered by the next instruction.
 * Every address that the plugin follows is a physical one.
 */
#ifndef PT_REQUEST_H
#define PT_REQUEST_H

#include <linux/types.h>

/* nopl 0x61757874(%rax): it does nothing where there is no plugin. */
#define PT_DOORBELL 0x0f, 0x1f, 0x80, 0x74, 0x78, 0x75, 0x61

/* Bits of perf_event_attr.config, which are those of IA32_RTIT_CTL. */
#define PT_PASSTHROUGH (1ULL << 0)
#define PT_CYC (1ULL << 1)
#define PT_FUP_ON_PTW (1ULL << 5)
#define PT_MTC (1ULL << 9)
#define PT_TSC (1ULL << 10)
#define PT_NORETCOMP (1ULL << 11)
#define PT_PTW (1ULL << 12)
#define PT_BRANCH (1ULL << 13)
#define PT_MTC_PERIOD_SHIFT 14
#define PT_CYC_THRESH_SHIFT 19
#define PT_PSB_PERIOD_SHIFT 24
#define PT_FIELD(config, shift) ((config) >> (shift)&15)

/*
 * TSC ticks for each tick of the crystal clock that MTC packets count. Real ratios are near 100.
 * An emulated CPU is slower, and this keeps MTC packets from outnumbering its branches.
 */
#define PT_CRYSTAL_RATIO 500
#define PT_BUS_RATIO 24

#define PT_PAGE_SIZE 4096
#define PT_MAX_RANGES 4
#define PT_MAX_IST_VECTORS 8

enum pt_command {
	PT_SET_CLOCK, /* only TSC is read */
	PT_START,
	PT_STOP, /* makes all trace visible */
};

struct pt_request {
	__u32 command;
	__u32 answered; /* set by the plugin */
	__u64 tsc;      /* the guest's, just before the doorbell */

	__u64 config;   /* PT_BRANCH is clear if user space is excluded */
	__u32 want_psb; /* as when the driver clears the byte count in IA32_RTIT_STATUS */
	__u32 range_count;
	struct {
		__u64 start, size;
	} ranges[PT_MAX_RANGES];

	__u64 page_table; /* an array with the address of each page of the buffer */
	__u64 size;
	__u64 position;   /* in the buffer; the plugin advances it */
	__u64 room;       /* the plugin counts it down, and drops what does not fit */
	__u64 byte_count; /* the address of a counter, to which the plugin adds what it writes */

	/* Where the CPU saves the interrupted address: usually, and for vectors with an IST stack.
	 */
	__u64 saved_ip;
	struct {
		__u64 handler; /* virtual */
		__u64 saved_ip;
	} ist_vectors[PT_MAX_IST_VECTORS];

	/* The ground truth: the plugin adds each instruction that retires while it is traced. */
	__u64 instructions;
};

#endif
