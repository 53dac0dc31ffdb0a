/*
 * Pairs the start of a call or span with its end. enum pairing says what the two have in common.
 */
#ifndef CAPTURE_TRIGGERS_CALLS_H
#define CAPTURE_TRIGGERS_CALLS_H

#include <stdbool.h>
#include <stdint.h>

#include "capture/triggers/probes.h"

enum {
	MAX_OPEN_CALLS = 65536 /* exceptions and longjmp leave calls that never exit */
};

struct open_call {
	struct hit entry;
	struct argument_string *string; /* NULL until it has been read */
	uint64_t string_ns;             /* when that was done */
	/* The rest is for PAIR_BY_GO_FRAME. */
	struct open_call *outer; /* the goroutine's previous open call */
	bool restarting;         /* the next hit of its entry is not a new call */
	uint64_t callee_stack;   /* the stack pointer of the exit just seen, of an inner call */
};

/* Start with { 0 }. */
struct calls {
	struct map open; /* struct open_call; of a goroutine, the innermost */
	size_t count;    /* including the outer calls */
	struct open_call *ended;
	uint64_t lost_until_ns;
};

/* Pass every hit, in time order. Returns true and sets *DURATION_NS if HIT ends a call. */
bool calls_process_hit(struct calls *calls, const struct hit *hit, uint64_t *duration_ns);

/* Call it after processing HITS. It reads the strings of those calls that are still open. */
void calls_read_strings(struct calls *calls, const struct hit *hits, size_t count);

/*
 * Returns the details of the call that HIT has just ended, or of HIT itself if it is a mark. It may
 * read the target's memory, which can block.
 */
struct call_details calls_details(const struct calls *calls, const struct hit *hit);

/* Likewise, for a call that was still running at RUNNING_NS. */
struct call_details open_call_details(const struct open_call *call, uint64_t running_ns);

void calls_free(struct calls *calls);

#endif
