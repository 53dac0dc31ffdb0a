/*
 * Reconstructs the kernel's code at any time from TEXT_POKE records. The records hold both the old
 * and the new bytes, so it does not matter when the kernel's code was copied.
 *
 * Initialize with { 0 }, add the records in time order, then call patches_finish(). After that, any
 * thread may query it.
 */
#ifndef DECODE_MACHINE_PATCHES_H
#define DECODE_MACHINE_PATCHES_H

#include "base/record.h"

struct address_range {
	uint64_t start, end;
};

struct patches {
	/*
	 * A few sorted ranges. Outside them, the copy of the kernel's code is correct at all times.
	 */
	struct address_range *changed;
	size_t changed_count;
	/* The rest is private. */
	struct patched_byte *bytes;
	size_t count;
};

void patches_add(struct patches *patches, const struct text_poke_record *poke, uint64_t time_ns);

/* Marks a range as changed although no TEXT_POKE record describes it. */
void patches_add_range(struct patches *patches, uint64_t address, uint64_t size);

void patches_finish(struct patches *patches);
void patches_free(struct patches *patches);

/*
 * CODE has room for the SIZE bytes at ADDRESS, and its first KNOWN bytes come from the copy of the
 * kernel. Updates them to their state at TIME_NS, and returns how many are now known. A time of
 * UNKNOWN means the end of the recording.
 */
size_t patches_apply(const struct patches *patches, uint64_t address, uint64_t time_ns,
		     uint8_t *code, size_t known, size_t size);

#endif
