/* What both decoders of Intel PT flow know of the PSB period that they are decoding. */
#ifndef DECODE_FORMATS_INTEL_PT_PERIOD_H
#define DECODE_FORMATS_INTEL_PT_PERIOD_H

#include "decode/formats/intel_pt.h"

/* The trace from one PSB to the next. Offsets are relative to its PSB. */
struct pt_period {
	struct pt_state *state;
	const struct segment *segment;
	struct batch *batch;
	struct pt_config config; /* covers the period and the next period's PSB+ */
	size_t size;             /* the size of the period alone */
	uint64_t tsc, time_ns;
	const struct address_space *space;
	const struct space_image *image;
	struct validity validity; /* of the owner and the image */
};

static inline void pt_period_set_time(struct pt_period *period, uint64_t tsc)
{
	if (tsc != period->tsc)
		period->time_ns = pt_state_time(period->state, period->segment, tsc);
	period->tsc = tsc;
}

static inline void pt_period_add_step(struct pt_period *period, enum step_kind kind,
				      uint64_t address, uint64_t value)
{
	batch_add(period->batch,
		  (struct step){ period->time_ns, address, value, 0, (uint8_t)kind, 0 });
}

/*
 * Finds the thread and its code at the period's time, and returns false if they are known not to
 * have changed. Only the kernel changes them, so do not call it between user-space blocks.
 */
static inline bool pt_period_update_owner(struct pt_period *period)
{
	const struct decoding *decoding = period->state->decoding;
	struct owner owner;

	if (period->image && valid_at(&period->validity, period->time_ns))
		return false;
	owner = owner_by_records(decoding, period->segment, period->segment->cpu, period->time_ns);
	period->space = machine_address_space(&decoding->machine, owner.pid, period->time_ns,
					      &owner.validity);
	period->image = pt_state_image(period->state, period->space, period->time_ns);
	period->validity = owner.validity;
	validity_narrow(&period->validity, period->image->validity);
	batch_set_owner(period->batch, &owner);
	return true;
}

/*
 * Decodes PERIOD with cached blocks, which is several times as fast as libipt. If it has anything
 * unusual, this adds nothing to the batch and returns false.
 */
bool pt_walk_period(struct pt_period period);

#endif
