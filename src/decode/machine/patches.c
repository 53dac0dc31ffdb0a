/* Keeps the history of each patched byte of kernel code. */
#include "decode/machine/patches.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/search.h"

enum {
	NO_BYTE = -1,
	/* Each range splits a section of libipt's image, and libipt searches those linearly. */
	MAX_RANGES = 128,
	/* A hostile file must not take all memory. Turning ftrace on patches some 300,000. */
	MAX_BYTES = 1 << 24,
};

struct patched_byte {
	uint64_t address;
	uint64_t time_ns;
	uint32_t order;
	int16_t before, after; /* NO_BYTE if the code is being allocated or freed */
};

void patches_add_range(struct patches *patches, uint64_t address, uint64_t size)
{
	*ARRAY_ADD(patches->changed, patches->changed_count) =
		(struct address_range){ address, address + min_u64(size, UINT64_MAX - address) };
}

void patches_add(struct patches *patches, const struct text_poke_record *poke, uint64_t time_ns)
{
	size_t size = max_u64(poke->old_size, poke->new_size);

	patches_add_range(patches, poke->address, size);
	for (size_t i = 0; i < size && patches->count < MAX_BYTES; i++) {
		struct patched_byte byte = { poke->address + i, time_ns, (uint32_t)patches->count,
					     NO_BYTE, NO_BYTE };

		if (i < poke->old_size)
			byte.before = poke->old_bytes[i];
		if (i < poke->new_size)
			byte.after = poke->new_bytes[i];
		*ARRAY_ADD(patches->bytes, patches->count) = byte;
	}
}

static int by_address_and_time(const void *a, const void *b)
{
	const struct patched_byte *first = a, *second = b;

	if (first->address != second->address)
		return compare_u64(first->address, second->address);
	if (first->time_ns != second->time_ns)
		return compare_u64(first->time_ns, second->time_ns);
	return compare_u64(first->order, second->order);
}

static int by_start(const void *a, const void *b)
{
	return compare_u64(((const struct address_range *)a)->start,
			   ((const struct address_range *)b)->start);
}

/* Joins the ranges that are no further apart than DISTANCE. */
static void join_ranges(struct patches *patches, uint64_t distance)
{
	struct address_range *last = patches->changed;

	for (size_t i = 1; i < patches->changed_count; i++) {
		if (sub_sat(patches->changed[i].start, last->end) <= distance)
			last->end = max_u64(last->end, patches->changed[i].end);
		else
			*++last = patches->changed[i];
	}
	patches->changed_count = (size_t)(last - patches->changed) + 1;
}

void patches_finish(struct patches *patches)
{
	uint64_t distance = 64;

	if (patches->count)
		qsort(patches->bytes, patches->count, sizeof(*patches->bytes), by_address_and_time);
	if (!patches->changed_count)
		return;
	qsort(patches->changed, patches->changed_count, sizeof(*patches->changed), by_start);
	do {
		join_ranges(patches, distance);
		distance *= 2;
	} while (patches->changed_count > MAX_RANGES);
}

void patches_free(struct patches *patches)
{
	free(patches->changed);
	free(patches->bytes);
}

/*
 * Returns the index of the first change after TIME_NS to the byte at ADDRESS, or else of the first
 * change to a later byte.
 */
static size_t find_next(const struct patches *patches, uint64_t address, uint64_t time_ns)
{
	struct patched_byte key = { address, time_ns, .order = UINT32_MAX };

	return lower_bound(&key, patches->bytes, patches->count, sizeof(key), by_address_and_time);
}

size_t patches_apply(const struct patches *patches, uint64_t address, uint64_t time_ns,
		     uint8_t *code, size_t known, size_t size)
{
	size_t first = find_next(patches, address - 1, UNKNOWN);

	if (first == patches->count)
		return known;
	for (uint64_t i = patches->bytes[first].address - address; i < size && i <= known; i++) {
		size_t next = find_next(patches, address + i, time_ns);
		int byte = NO_BYTE;

		/* Use the result of the last change, or else the old value from the next one. */
		if (next && patches->bytes[next - 1].address == address + i)
			byte = patches->bytes[next - 1].after;
		else if (next < patches->count && patches->bytes[next].address == address + i)
			byte = patches->bytes[next].before;
		if (byte == NO_BYTE)
			continue;
		code[i] = (uint8_t)byte;
		known = max_u64(known, i + 1);
	}
	return known;
}
