/* Decodes Intel PT with and without the cache of blocks, so that libipt is the oracle. */
#ifndef SUPPORT_PT_COMPARE_H
#define SUPPORT_PT_COMPARE_H

#include "decode/decoding.h"

struct pt_comparison {
	uint64_t bytes;
	uint64_t walked_bytes; /* those that did not fall back to libipt */
	uint64_t instructions;
	char difference[256]; /* the first one, or empty */
};

/*
 * Both must find the same instructions, threads, interrupts and gaps, in the same order. Unless the
 * trace is DAMAGED, their times must also agree, apart from how far libipt reads ahead.
 */
struct pt_comparison pt_compare(const struct snapshot *snapshot, bool damaged);

#endif
