/*
 * An account says what one thread did during some periods: a stall, the time for which a stall
 * waited for that thread, or normal calls. It is made in three steps:
 *
 *   accounts_add()      sums the waits, from the wait log
 *   accounts_walk()     decodes the time on the CPU, for all accounts at once
 *   account_causes()    groups the result into causes
 */
#ifndef DECODE_EXPLAIN_ACCOUNT_H
#define DECODE_EXPLAIN_ACCOUNT_H

#include "decode/explain/explanation.h"
#include "decode/explain/history.h"

/* Another thread, and the periods in which a share waited for it or for its CPU. */
struct dependency {
	int32_t tid;
	struct period *periods;
	size_t period_count;
	uint64_t ns;
	struct period longest;
	bool inexact; /* it got the CPU at the start of each period, but may not have kept it */
	struct account *account; /* of those periods; NULL if it was too small to follow */
};

/* The waits at one place, or the time that is unknown for one reason. */
struct share {
	struct cause cause;              /* without culprits */
	struct dependency *dependencies; /* the longest first */
	size_t dependency_count;
	uint64_t woken_ns[WAKER_INTERRUPT + 1]; /* the time, by what ended it */
};

/* The samples, or the nanoseconds of flow, that had the same stacks. */
struct stack_weight {
	const struct stack *user, *kernel;
	uint64_t weight;
};

struct function_calls {
	const struct function *function;
	uint64_t calls;
};

struct load_sums {
	const struct function *function;
	uint64_t image_address;
	uint64_t count, latency;
};

static inline uint64_t load_key(const struct function *function, uint64_t image_address)
{
	return (uint64_t)function->id << 32 | (uint32_t)image_address;
}

struct account {
	int32_t pid, tid;
	const char *thread;
	bool traced;
	uint64_t ns;
	struct share **shares;
	size_t share_count;

	/* The time on the CPU. RUN_NS excludes what accounts_walk() has moved to a share. */
	struct piece *runs;
	size_t run_count;
	uint64_t run_ns;
	struct map weights; /* struct stack_weight */
	struct map calls;   /* struct function_calls, by function ID; from flow */
	struct map loads;   /* struct load_sums; from SPE */

	/* The rest is private. */
	struct map share_index;
	struct account *same_thread;
	size_t next_run, next_hole, next_kernel_sample;
	uint64_t kernel_used_ns; /* of that sample */
	uint64_t walked_ns;
	uint64_t kernel_ns[CAUSE_INTERRUPT + 1];
	struct stack_weight latest; /* its weight is 0 until there is one */
};

struct accounts {
	struct decoding *decoding;
	struct wait_reader *reader;
	struct account **all;
	size_t count;
	struct map by_thread;
	bool has_rare_paths; /* some stacks lack their innermost frames, to save memory */
};

/*
 * PERIODS are in order, and do not overlap. With FOLLOW, it also adds the accounts of the threads
 * that this one depended on. The result belongs to ACCOUNTS.
 */
struct account *accounts_add(struct accounts *accounts, int32_t tid, const struct period *periods,
			     size_t count, bool follow);

/* Fails as events_walk() does. RESULT gets the notes about symbols and stacks. */
bool accounts_walk(struct accounts *accounts, struct progress *progress, struct walk_result *result,
		   struct error *err);

/* Closes the reader too. */
void accounts_free(struct accounts *accounts);

/* Adds PERIOD to the share that has no stack and is of KIND for that reason. */
void account_add_missing(struct account *account, enum cause_kind kind, enum missing_data missing,
			 struct period period);

/* Returns the event whose samples show where the time on the CPU goes, or NULL. */
const struct snapshot_event *decoding_profile_event(const struct decoding *decoding);

/* Returns whether the snapshot can have the thread's stacks. */
bool decoding_traces_thread(const struct decoding *decoding, int32_t tid, uint64_t time);

#endif
