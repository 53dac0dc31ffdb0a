/* What the two halves of the Intel PT decoder share. */
#ifndef DECODE_INTEL_PT_H
#define DECODE_INTEL_PT_H

#include <intel-pt.h>

#include "decode/decoder.h"

struct pt_state {
	const struct decoding *decoding;
	struct pt_config config;
	struct pt_image_section_cache *sections;
	struct map images; /* by the address of their space */
};

/* The state's configuration, for the portion's bytes from FROM to TO. */
struct pt_config pt_state_config(const struct pt_state *state, const struct portion *portion,
				 size_t from, size_t to);

/* The time of a TSC packet's 56 bits, or UNKNOWN. */
uint64_t pt_state_time(const struct pt_state *state, const struct portion *portion, uint64_t tsc);

void pt_state_drop_images(struct pt_state *state);

void intel_pt_decode_flow(void *state, const struct portion *portion, struct batch *batch);

#endif
