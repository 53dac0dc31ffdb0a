/* A call with a known structure and duration, which the self-test looks for in decoded trace. */
#ifndef APP_DOCTOR_TIMED_CALL_H
#define APP_DOCTOR_TIMED_CALL_H

#include <stdint.h>

/*
 * The first function calls each of the others once. The long part does three times as much work as
 * the short part.
 */
enum timed_function {
	TIMED_CALL,
	TIMED_SHORT_PART,
	TIMED_LONG_PART,
	TIMED_FUNCTIONS,
};

/* The symbol names of the functions. timed_call.exports keeps them in a stripped binary. */
extern const char *const timed_function_names[TIMED_FUNCTIONS];

/* The true duration of a call lies between these two. */
struct timing {
	uint64_t inside_ns;  /* measured by the function itself */
	uint64_t outside_ns; /* measured by its caller */
};

struct timed_call {
	uint64_t rounds; /* iterations in the short part; each takes a few hundred nanoseconds */
	struct timing timings[TIMED_FUNCTIONS];
};

/* Makes the call on this thread, and fills in its timings. */
void timed_call_run(struct timed_call *call);

#endif
