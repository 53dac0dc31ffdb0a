/* Declarations that the files of the Intel PT decoder share. */
#ifndef DECODE_FORMATS_INTEL_PT_H
#define DECODE_FORMATS_INTEL_PT_H

#include <intel-pt.h>

#include "decode/formats/formats.h"
#include "decode/formats/intel_pt_blocks.h"
#include "decode/formats/intel_pt_filter.h"
#include "decode/formats/intel_pt_index.h"

struct pt_state {
	const struct decoding *decoding;
	struct pt_config config;
	struct pt_filters filters;
	struct pt_image_section_cache *sections;
	struct map images; /* keyed by the pointer to their address space */
	uint64_t image_serial;
	struct block_cache *blocks; /* NULL until it is needed */
	/* For comparing the two decoders. */
	bool libipt_only;
	uint64_t walked_bytes; /* of the periods that did not need libipt */
};

/* Returns libipt's configuration for the segment's bytes from FROM to TO. */
struct pt_config pt_state_config(const struct pt_state *state, const struct segment *segment,
				 size_t from, size_t to);

/* Converts the 56 bits of a TSC packet to nanoseconds, or returns UNKNOWN. */
uint64_t pt_state_time(const struct pt_state *state, const struct segment *segment, uint64_t tsc);

/* A process's code as a libipt image, and its address filters. */
struct space_image {
	struct pt_image *image;
	struct code_mappings code; /* the same as the sections of IMAGE */
	struct pt_filter_ranges filter;
	struct validity validity;
	struct pt_image_section_cache *sections;
};

/*
 * SPACE may be NULL, which gives only the kernel. The result is valid until pt_state_drop_images().
 */
const struct space_image *pt_state_image(struct pt_state *state, const struct address_space *space,
					 uint64_t time);
void pt_state_drop_images(struct pt_state *state);

/*
 * Reads code at ADDRESS in the [uprobes] page, and returns its size or -pte_nomap. NEXT is the
 * packet after the one that led the flow there, or NULL.
 */
int pt_read_uprobes_page(uint8_t *buffer, size_t size, uint64_t address,
			 const struct pt_flow_packet *next);

void intel_pt_decode_flow(void *state, const struct segment *segment, struct batch *batch);

#endif
