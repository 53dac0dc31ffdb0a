/* What the parts of the Intel PT decoder share. */
#ifndef DECODE_FORMATS_INTEL_PT_H
#define DECODE_FORMATS_INTEL_PT_H

#include <intel-pt.h>

#include "decode/formats/formats.h"
#include "decode/formats/intel_pt_filter.h"
#include "decode/formats/intel_pt_index.h"

struct pt_state {
	const struct decoding *decoding;
	struct pt_config config;
	struct pt_filters filters;
	struct pt_image_section_cache *sections;
	struct map images; /* by the address of their space */
};

/* The state's configuration, for the portion's bytes from FROM to TO. */
struct pt_config pt_state_config(const struct pt_state *state, const struct segment *segment,
				 size_t from, size_t to);

/* The time of a TSC packet's 56 bits, or UNKNOWN. */
uint64_t pt_state_time(const struct pt_state *state, const struct segment *segment, uint64_t tsc);

/* A process's code, as libipt takes it, and its address filters. */
struct space_image {
	struct pt_image *image;
	struct pt_filter_ranges filter;
	struct validity validity;
	struct pt_image_section_cache *sections;
};

/* SPACE may be NULL, which gives only the kernel. The result holds until the images are dropped. */
const struct space_image *pt_state_image(struct pt_state *state, const struct address_space *space,
					 uint64_t time);
void pt_state_drop_images(struct pt_state *state);

/*
 * Reads code at ADDRESS in the [uprobes] page, and returns its size or -pte_nomap. NEXT, which may
 * be NULL, follows the packet that took the flow there.
 */
int pt_read_uprobes_page(uint8_t *buffer, size_t size, uint64_t address,
			 const struct pt_flow_packet *next);

void intel_pt_decode_flow(void *state, const struct segment *segment, struct batch *batch);

#endif
