/* Gives each process the code that its jitdump describes, as regions that change over time. */
#ifndef DECODE_MACHINE_JIT_REGIONS_H
#define DECODE_MACHINE_JIT_REGIONS_H

#include "decode/machine/machine_state.h"

struct jit_regions {
	struct image *image;
	struct region *regions; /* one for each code in the image's dump */
	bool untimed;           /* the dump's times cannot be compared with the recording's */
};

/* Call it once all mappings are known. It reads the dump of every process that has mapped one. */
void jit_regions_read(struct machine_state *machine);
void jit_regions_free(void *jit);

/*
 * Returns the region of the JIT code at ADDRESS, or else MAPPED, which is what the mappings say of
 * that address and may be NULL. Narrows *VALIDITY.
 */
const struct region *jit_regions_find(const struct address_space *space,
				      const struct region *mapped, uint64_t address, uint64_t time,
				      struct validity *validity);

#endif
