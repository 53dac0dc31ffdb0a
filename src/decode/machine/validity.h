/* The time range in which the result of a lookup is valid, so that callers can cache the result. */
#ifndef DECODE_MACHINE_VALIDITY_H
#define DECODE_MACHINE_VALIDITY_H

#include "base/numbers.h"

/* From SINCE_NS up to, but not including, UNTIL_NS. A time of UNKNOWN stands for the end. */
struct validity {
	uint64_t since_ns, until_ns;
};

#define ALWAYS ((struct validity){ 0, UNKNOWN })
#define NEVER ((struct validity){ 1, 0 })

static inline bool valid_at(const struct validity *validity, uint64_t time)
{
	return time >= validity->since_ns &&
	       (time < validity->until_ns || validity->until_ns == UNKNOWN);
}

static inline void validity_narrow(struct validity *validity, struct validity to)
{
	validity->since_ns = max_u64(validity->since_ns, to.since_ns);
	validity->until_ns = min_u64(validity->until_ns, to.until_ns);
}

#endif
