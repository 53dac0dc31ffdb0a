/* A call whose shape and durations are known, for the self-test to find in decoded trace. */
#ifndef APP_DOCTOR_TIMED_CALL_H
#define APP_DOCTOR_TIMED_CALL_H

#include <stdint.h>

/* The first calls each of the others once. The long part does three times the short one's work. */
enum timed_function {
	TIMED_CALL,
	TIMED_SHORT_PART,
	TIMED_LONG_PART,
	TIMED_FUNCTIONS,
};

/* Their symbols. timed_call.exports keeps them in a stripped program. */
extern const char *const timed_function_names[TIMED_FUNCTIONS];

/* The true duration of a call lies between these two. */
struct timing {
	uint64_t inside_ns;  /* as the function measured itself */
	uint64_t outside_ns; /* as its caller did */
};

struct timed_call {
	uint64_t rounds; /* of work in the short part; each takes some tenths of a microsecond */
	struct timing timings[TIMED_FUNCTIONS];
};

/* Makes the call on this thread, and fills its timings. */
void timed_call_run(struct timed_call *call);

#endif
