/* The reasons for which a part of a stall cannot be explained. */
#ifndef DECODE_EXPLAIN_MISSING_H
#define DECODE_EXPLAIN_MISSING_H

#include "decode/machine/coverage.h"

/* Why time, or the place where it was spent, is not known. */
enum missing_data {
	MISSING_NOTHING,
	MISSING_OVERWRITTEN, /* this and the next three are in the order of enum hole_reason */
	MISSING_CUT,
	MISSING_NOT_SAVED,
	MISSING_PAUSED,
	MISSING_OUTSIDE,     /* of the recording, or of the thread's life */
	MISSING_SWITCH,      /* the record of a switch */
	MISSING_SWITCHES,    /* none was recorded, and there are no samples */
	MISSING_TRACE,       /* a gap in the flow */
	MISSING_SAMPLES,     /* it was on a CPU, but was not sampled */
	MISSING_KERNEL,      /* likewise, and the kernel was not to be sampled */
	MISSING_USER_STACK,  /* of samples in the kernel */
	MISSING_FEW_SAMPLES, /* too few to tell the place */
	MISSING_PROFILE,     /* nothing was recorded that tells the place at a given time */
	MISSING_SITE,        /* the stacks at the start of a wait */
	MISSING_SITES,       /* the same, for every wait */
	MISSING_UNTRACED,
	MISSING_GOROUTINE, /* the stalled goroutine was not seen on a thread */
	MISSING_REASONS,
};

static inline enum missing_data missing_in_hole(const struct hole *hole)
{
	return (enum missing_data)(MISSING_OVERWRITTEN + hole->reason);
}

/* Returns a phrase such as "the data was overwritten", or NULL for MISSING_NOTHING. */
const char *missing_reason(enum missing_data missing);

/* Returns a sentence that says what would have recorded it, or NULL if nothing would. */
const char *missing_remedy(enum missing_data missing);

#endif
