/* The functions that the self-test traces and times. */
#include "app/doctor/timed_call.h"

#include "base/clock.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define FOUR_TIMES(statement) statement statement statement statement

const char *const timed_function_names[TIMED_FUNCTIONS] = {
	[TIMED_CALL] = "selftest_call",
	[TIMED_SHORT_PART] = "selftest_short_part",
	[TIMED_LONG_PART] = "selftest_long_part",
};

void selftest_call(struct timed_call *call);
void selftest_short_part(struct timed_call *call);
void selftest_long_part(struct timed_call *call);

/* Calls through this table cannot be inlined or redirected to a specialised copy. */
static void (*const volatile functions[TIMED_FUNCTIONS])(struct timed_call *call) = {
	[TIMED_CALL] = selftest_call,
	[TIMED_SHORT_PART] = selftest_short_part,
	[TIMED_LONG_PART] = selftest_long_part,
};

/*
 * Divisions take time without branching, so that even the BTS trace of a call fits in a small
 * buffer.
 */
static ALWAYS_INLINE void divide(uint64_t rounds, struct timing *timing)
{
	uint64_t start_ns = clock_monotonic_ns();
	volatile uint64_t opaque = 3;
	uint64_t divisor = opaque, value = start_ns;

	for (; rounds; rounds--) {
		FOUR_TIMES(FOUR_TIMES(FOUR_TIMES(value = ~value / divisor;)))
	}
	opaque = value;
	timing->inside_ns = clock_monotonic_ns() - start_ns;
}

static ALWAYS_INLINE void time_function(struct timed_call *call, enum timed_function function)
{
	uint64_t start_ns = clock_monotonic_ns();

	functions[function](call);
	call->timings[function].outside_ns = clock_monotonic_ns() - start_ns;
}

void selftest_short_part(struct timed_call *call)
{
	divide(call->rounds, &call->timings[TIMED_SHORT_PART]);
}

void selftest_long_part(struct timed_call *call)
{
	divide(3 * call->rounds, &call->timings[TIMED_LONG_PART]);
}

void selftest_call(struct timed_call *call)
{
	uint64_t start_ns = clock_monotonic_ns();

	time_function(call, TIMED_SHORT_PART);
	time_function(call, TIMED_LONG_PART);
	call->timings[TIMED_CALL].inside_ns = clock_monotonic_ns() - start_ns;
}

void timed_call_run(struct timed_call *call)
{
	time_function(call, TIMED_CALL);
}
