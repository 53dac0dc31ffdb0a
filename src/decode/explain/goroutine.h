/*
 * The causes of a stall in Go code. The kernel's records are about threads, but a goroutine leaves
 * its thread whenever it parks or is preempted, and may resume on any other. So only the time whose
 * stack could be that of the call is explained, on any thread, and the rest is unknown.
 */
#ifndef DECODE_EXPLAIN_GOROUTINE_H
#define DECODE_EXPLAIN_GOROUTINE_H

#include "decode/explain/account.h"

enum {
	MAX_GO_THREADS = 128
};

struct go_threads {
	const struct account *all[MAX_GO_THREADS]; /* the stall's own thread is first */
	size_t count;
};

static inline bool stall_is_of_goroutine(const struct stall *stall)
{
	return stall->details && stall->details->goroutine;
}

/* Call it before accounts_walk(). It adds accounts for the other threads of OWN's process. */
struct go_threads go_threads_add(struct accounts *accounts, const struct account *own,
				 const struct stall *stall);

/* Sets the stall's causes, as account_causes() would, and adds a note about their limits. */
void goroutine_find_causes(const struct decoding *decoding, const struct go_threads *threads,
			   struct stall *stall);

#endif
