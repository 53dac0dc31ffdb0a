/*
 * A cache of the basic blocks of 64-bit x86 code. A block holds no addresses, only distances, so
 * all processes that map the same part of a file share it. libipt decodes the instructions.
 */
#ifndef DECODE_FORMATS_INTEL_PT_BLOCKS_H
#define DECODE_FORMATS_INTEL_PT_BLOCKS_H

#include <stdbool.h>

#include "base/map.h"

/* The instruction that ends a block. */
enum block_end {
	END_CONDITIONAL,
	END_JUMP,
	END_CALL,
	END_INDIRECT_JUMP,
	END_INDIRECT_CALL,
	END_RETURN,
	END_FAR, /* a system call, a software interrupt or a return from one */
};

/* Distances count from the block's first byte. */
struct code_block {
	/*
	 * Successors that are already known: [0] follows the block, and [1] is its branch target.
	 */
	struct code_block *next[2];
	int64_t distance[2]; /* to those two */
	const struct code_span *span;
	const uint8_t *code;
	uint16_t last; /* the distance to its last instruction */
	uint16_t count;
	uint8_t end; /* enum block_end */
};

/* Code that is mapped at ADDRESS. Of two that overlap, the later one in a list counts. */
struct code_mapping {
	uint64_t address, size;
	const uint8_t *bytes;
};

/* The code of one process. No two lists that a cache sees may have the same SERIAL, or 0. */
struct code_mappings {
	struct code_mapping *all;
	size_t count;
	uint64_t serial;
};

enum {
	RECENT_BLOCK_BITS = 13
};

struct block_cache {
	struct recent_block {
		uint64_t address, serial;
		struct code_block *block;
	} recent[1 << RECENT_BLOCK_BITS];
	size_t block_count;
	/* The rest is private. */
	struct map spans;
	struct pt_insn_decoder *decoder;
	uint8_t trace[64];
	struct code_mapping decoded;
};

struct block_cache *block_cache_new(void);
void block_cache_free(struct block_cache *cache);

struct code_block *block_cache_search(struct block_cache *cache,
				      const struct code_mappings *mappings, uint64_t address);

/*
 * Returns the block that starts at ADDRESS. Returns NULL if there is no code, or if it is invalid,
 * very long, or runs out of its mapping.
 */
static inline struct code_block *block_at(struct block_cache *cache,
					  const struct code_mappings *mappings, uint64_t address)
{
	struct recent_block *recent =
		&cache->recent[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BLOCK_BITS)];

	if (recent->address != address || recent->serial != mappings->serial)
		*recent = (struct recent_block){ address, mappings->serial,
						 block_cache_search(cache, mappings, address) };
	return recent->block;
}

/* Does the same for successor WHICH of BLOCK, which is at ADDRESS, and links the two if it can. */
struct code_block *block_link(struct block_cache *cache, const struct code_mappings *mappings,
			      struct code_block *block, unsigned which, uint64_t address);

/*
 * Finds the COUNT and LAST of the part of BLOCK that is before DISTANCE, which is from 1 to the
 * block's LAST. Returns false if no instruction starts there.
 */
bool block_cut(struct block_cache *cache, const struct code_block *block, uint64_t distance,
	       struct code_block *part);

#endif
