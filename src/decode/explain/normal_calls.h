/* Compares the stall that fired a trigger with the normal calls that its snapshot lists. */
#ifndef DECODE_EXPLAIN_NORMAL_CALLS_H
#define DECODE_EXPLAIN_NORMAL_CALLS_H

#include "decode/explain/account.h"

struct baseline {
	struct normal_call *calls; /* those that the snapshot's data covers, by thread and time */
	size_t count;
	struct account **accounts; /* with flow or SPE, one for each thread */
	size_t account_count;
};

/* Call it before accounts_walk(). */
struct baseline baseline_add(struct accounts *accounts);

/* Call it after accounts_walk(). It sets the stall's NORMAL from its causes and its ACCOUNT. */
void baseline_compare(const struct baseline *baseline, const struct accounts *accounts,
		      const struct account *account, struct stall *stall);

void baseline_free(struct baseline *baseline);

#endif
