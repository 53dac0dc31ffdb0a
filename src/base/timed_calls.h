/*
 * What a trigger knows about the call, span or wait that fired it, beyond the snapshot's summary:
 * its arguments, and the recent calls that were not slow.
 */
#ifndef BASE_TIMED_CALLS_H
#define BASE_TIMED_CALLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	MAX_ARGUMENTS = 12, /* as many as a USDT probe can have */
	ARGUMENT_STRING_SIZE = 256,
};

enum argument_source {
	ARGUMENTS_NONE,
	/* These two are all of the ABI's integer registers; the function may take fewer. */
	ARGUMENTS_C,
	ARGUMENTS_GO,
	ARGUMENTS_USDT,    /* exactly those that the probe declares */
	ARGUMENTS_SYSCALL, /* all six registers; the call may take fewer */
};

/* The arguments at the start of a call or span. The masks have bit N for VALUES[N]. */
struct argument_values {
	enum argument_source source;
	uint32_t count;
	uint32_t unknown_mask; /* it was in memory, or in a register that is not recorded */
	uint32_t signed_mask;  /* it is a signed number, extended to 64 bits */
	uint64_t values[MAX_ARGUMENTS];
};

enum string_state {
	STRING_NONE,       /* none was asked for */
	STRING_IN_TIME,    /* it was read while the call was still running */
	STRING_LATE,       /* it was read afterwards, so the bytes may belong to something else */
	STRING_UNREADABLE, /* the argument is unknown, or does not point to readable memory */
	STRING_DENIED,     /* this user may not read the target's memory */
};

/* The bytes that one argument points to (--trigger-string). */
struct argument_string {
	enum string_state state;
	uint32_t number; /* of the argument, from 1 */
	bool truncated;
	char text[ARGUMENT_STRING_SIZE]; /* untrusted */
};

/* Plain data. All zero means that nothing is known. */
struct call_details {
	struct argument_values arguments;
	struct argument_string string;
	/*
	 * If not 0, the address of the goroutine that made the call. Its threads may have run other
	 * goroutines meanwhile, even if it ended on the thread on which it began.
	 */
	uint64_t goroutine;
	int32_t first_tid; /* the thread on which it began, if it ended on another; otherwise 0 */
};

/* A call, span, turn or wait that took no longer than its trigger's threshold. */
struct normal_call {
	int32_t tid; /* -1 if it began and ended on different threads */
	uint64_t from_ns;
	uint64_t to_ns;
};

#endif
