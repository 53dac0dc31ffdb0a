/*
 * What TEXT_POKE records say the kernel's code was, at any time. They hold both the old and the new
 * bytes, so it does not matter when the copy of the kernel was made. Start with { 0 }, add in order
 * of time, then finish. After that any thread may ask it.
 */
#ifndef DECODE_MACHINE_PATCHES_H
#define DECODE_MACHINE_PATCHES_H

#include "base/record.h"

struct address_range {
	uint64_t start, end;
};

struct patches {
	/* Outside these few ranges, which are in order, the copy of the kernel is always right. */
	struct address_range *changed;
	size_t changed_count;
	/* The rest is private. */
	struct patched_byte *bytes;
	size_t count;
};

void patches_add(struct patches *patches, const struct text_poke_record *poke, uint64_t time_ns);

/* Adds a range to the changed ones although no poke describes it. */
void patches_add_range(struct patches *patches, uint64_t address, uint64_t size);

void patches_finish(struct patches *patches);
void patches_free(struct patches *patches);

/*
 * CODE has room for SIZE bytes at ADDRESS, and the first KNOWN are from the copy. Brings them to
 * their state at TIME_NS, and returns how many are known now. UNKNOWN stands for the end.
 */
size_t patches_apply(const struct patches *patches, uint64_t address, uint64_t time_ns,
		     uint8_t *code, size_t known, size_t size);

#endif
