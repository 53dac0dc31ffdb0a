/* Finds basic blocks with libipt's instruction decoder, and keeps them. */
#include "decode/formats/intel_pt_blocks.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "decode/formats/intel_pt_index.h"

enum {
	MAX_BLOCK_SIZE = UINT16_MAX,
	/* Where libipt is told that each block starts. */
	BLOCK_ADDRESS = 1 << 20,
};

/* Bytes that are mapped without a break, and the blocks in them by their offset. */
struct code_span {
	const uint8_t *bytes;
	uint64_t size;
	struct map blocks;
	struct code_span *same_start;
};

static int read_block(uint8_t *buffer, size_t size, const struct pt_asid *asid, uint64_t address,
		      void *context)
{
	const struct code_mapping *code = context;
	uint64_t offset = address - code->address;

	(void)asid;
	if (offset >= code->size)
		return -pte_nomap;
	size = min_u64(size, code->size - offset);
	memcpy(buffer, code->bytes + offset, size);
	return (int)size;
}

/*
 * libipt decodes instructions only while it follows trace, so it gets a PSB+ that puts the flow at
 * BLOCK_ADDRESS, and a TNT packet so that the trace does not end there.
 */
struct block_cache *block_cache_new(void)
{
	const struct pt_flow_packet start = { .mode.csl = 1, .address = BLOCK_ADDRESS };
	const uint8_t taken = 0x06;
	struct block_cache *cache = must_alloc(1, sizeof(*cache));
	struct pt_config config;

	_Static_assert(sizeof(cache->trace) >= PT_MAX_RESTART_HEADER, "room for the PSB+");
	pt_config_init(&config);
	config.begin = cache->trace;
	config.end = cache->trace + pt_write_restart_header(&start, cache->trace);
	*config.end++ = taken;
	cache->decoder = pt_insn_alloc_decoder(&config);
	(void)pt_image_set_callback(pt_insn_get_image(cache->decoder), read_block, &cache->decoded);
	return cache;
}

static void free_spans(void *first)
{
	for (struct code_span *span = first, *next; span; span = next) {
		next = span->same_start;
		map_free(&span->blocks, free);
		free(span);
	}
}

void block_cache_free(struct block_cache *cache)
{
	if (!cache)
		return;
	map_free(&cache->spans, free_spans);
	pt_insn_free_decoder(cache->decoder);
	free(cache);
}

static void start_decoding(struct block_cache *cache, const uint8_t *code, uint64_t size)
{
	struct pt_event event;
	int status;

	cache->decoded = (struct code_mapping){ BLOCK_ADDRESS, size, code };
	status = pt_insn_sync_set(cache->decoder, 0);
	while (status >= 0 && (status & pts_event_pending))
		status = pt_insn_event(cache->decoder, &event, sizeof(event));
}

/*
 * pt_insn_next() fills in a branch even if it then fails to follow it. It leaves the class 0 if it
 * cannot decode the instruction.
 */
static struct pt_insn next_instruction(struct block_cache *cache)
{
	struct pt_insn instruction = { 0 };

	(void)pt_insn_next(cache->decoder, &instruction, sizeof(instruction));
	return instruction;
}

/*
 * For a near jump or call, returns whether it is direct, and if so sets *DISPLACEMENT. libipt does
 * not export either.
 */
static bool read_displacement(const struct pt_insn *branch, int64_t *displacement)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					    0x66, 0x67, 0xf0, 0xf2, 0xf3 };
	const uint8_t *opcode = branch->raw, *end = branch->raw + branch->size;
	int32_t wide;

	while (opcode + 1 < end &&
	       (memchr(prefixes, *opcode, sizeof(prefixes)) || *opcode >> 4 == 4))
		opcode++;
	if (end - opcode == 2 && (*opcode >> 4 == 7 || *opcode >> 4 == 0xe)) {
		*displacement = (opcode[1] ^ 0x80) - 0x80;
		return true;
	}
	if (end - opcode != (*opcode == 0x0f ? 6 : *opcode == 0xe8 || *opcode == 0xe9 ? 5 : -1))
		return false;
	memcpy(&wide, end - sizeof(wide), sizeof(wide));
	*displacement = wide;
	return true;
}

/* Returns false for a kind of branch that is left to libipt. */
static bool set_end(struct code_block *block, const struct pt_insn *branch)
{
	int64_t displacement = 0;
	bool direct = read_displacement(branch, &displacement);

	block->distance[0] = block->last + branch->size;
	block->distance[1] = block->distance[0] + displacement;
	switch (branch->iclass) {
	case ptic_cond_jump:
		block->end = END_CONDITIONAL;
		return direct;
	case ptic_jump:
		block->end = direct ? END_JUMP : END_INDIRECT_JUMP;
		return true;
	case ptic_call:
		block->end = direct ? END_CALL : END_INDIRECT_CALL;
		return true;
	case ptic_return:
		block->end = END_RETURN;
		return true;
	case ptic_far_call:
	case ptic_far_return:
	case ptic_far_jump:
		block->end = END_FAR;
		return true;
	default:
		return false;
	}
}

static struct code_block *decode_block(struct block_cache *cache, const struct code_span *span,
				       uint64_t offset)
{
	struct code_block block = { .span = span, .code = span->bytes + offset };
	struct pt_insn instruction;

	start_decoding(cache, block.code, min_u64(span->size - offset, MAX_BLOCK_SIZE));
	do {
		instruction = next_instruction(cache);
		block.count++;
	} while (instruction.iclass == ptic_other);
	block.last = (uint16_t)(instruction.ip - BLOCK_ADDRESS);
	return set_end(&block, &instruction) ? must_copy(&block, 1, sizeof(block)) : NULL;
}

bool block_cut(struct block_cache *cache, const struct code_block *block, uint64_t distance,
	       struct code_block *part)
{
	uint64_t reached = 0;

	*part = (struct code_block){ 0 };
	start_decoding(cache, block->code, (uint64_t)block->distance[0]);
	for (; reached < distance && part->count < block->count; part->count++) {
		part->last = (uint16_t)reached;
		reached += next_instruction(cache).size;
	}
	return reached == distance;
}

/* Finds the mapping at ADDRESS, without the parts that later ones hide. Its size is 0 if none. */
static struct code_mapping find_mapping(const struct code_mappings *mappings, uint64_t address)
{
	uint64_t start = 0, end = UINT64_MAX;

	for (size_t i = mappings->count; i--;) {
		const struct code_mapping *mapping = &mappings->all[i];
		uint64_t mapping_end = mapping->address + mapping->size;

		if (mapping->address > address) {
			end = min_u64(end, mapping->address);
		} else if (mapping_end <= address) {
			start = max_u64(start, mapping_end);
		} else {
			start = max_u64(start, mapping->address);
			return (struct code_mapping){ start, min_u64(end, mapping_end) - start,
						      mapping->bytes + (start - mapping->address) };
		}
	}
	return (struct code_mapping){ 0 };
}

static struct code_span *span_of(struct block_cache *cache, const struct code_mapping *mapping)
{
	struct code_span *span = map_get(&cache->spans, (uintptr_t)mapping->bytes);

	while (span && span->size != mapping->size)
		span = span->same_start;
	if (!span) {
		span = must_alloc(1, sizeof(*span));
		span->bytes = mapping->bytes;
		span->size = mapping->size;
		span->same_start = map_put(&cache->spans, (uintptr_t)mapping->bytes, span);
	}
	return span;
}

struct code_block *block_cache_search(struct block_cache *cache,
				      const struct code_mappings *mappings, uint64_t address)
{
	struct code_mapping mapping = find_mapping(mappings, address);
	uint64_t offset = address - mapping.address;
	struct code_block *block;
	struct code_span *span;

	if (offset >= mapping.size)
		return NULL;
	span = span_of(cache, &mapping);
	block = map_get(&span->blocks, offset);
	if (!block && (block = decode_block(cache, span, offset))) {
		map_put(&span->blocks, offset, block);
		cache->block_count++;
	}
	return block;
}

/* Only within one span is the successor the same in every process. */
struct code_block *block_link(struct block_cache *cache, const struct code_mappings *mappings,
			      struct code_block *block, unsigned which, uint64_t address)
{
	struct code_block *next = block_at(cache, mappings, address);

	if (next && next->span == block->span && next->code - block->code == block->distance[which])
		block->next[which] = next;
	return next;
}
