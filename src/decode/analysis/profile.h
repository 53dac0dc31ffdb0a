/* Totals the events by call path, function, thread, instruction and data address. */
#ifndef DECODE_ANALYSIS_PROFILE_H
#define DECODE_ANALYSIS_PROFILE_H

#include "decode/analysis/memory_profile.h"
#include "decode/events/events.h"

/* An amount, both in the decoding's unit and in nanoseconds. */
struct weight {
	uint64_t count;
	uint64_t ns;
};

static inline void weight_add(struct weight *sum, struct weight weight)
{
	sum->count += weight.count;
	sum->ns += weight.ns;
}

static inline uint64_t weight_in(struct weight weight, bool time)
{
	return time ? weight.ns : weight.count;
}

/* One call path. Callers, callees and flame graphs are all derived from this tree. */
struct call_node {
	const struct function *function; /* NULL for a thread's root */
	struct call_node *caller;
	struct call_node *first_callee, *next;
	struct weight self, total;
};

struct longest_call {
	uint64_t ns; /* UNKNOWN if no call had a time */
	uint64_t since_ns;
	int32_t tid;
	bool whole; /* if false, the trace has only part of the call, and NS is a minimum */
};

struct function_profile {
	const struct function *function;
	struct weight self, total; /* recursion counts once */
	uint64_t calls;
	struct longest_call longest;
	uint64_t values;                   /* how many it wrote with PTWRITE */
	struct operation_sums *operations; /* or NULL */
	size_t nesting;                    /* private */
};

struct thread_profile {
	struct traced_thread thread;
	struct call_node *root;
	uint64_t off_cpu_ns, switches;
	struct call_node *pending, *current; /* private */
};

/* A sampled instruction or, in flow, a sequential range that ends with the instruction at LAST. */
struct site_profile {
	const struct function *function;
	uint64_t address, last; /* addresses within the function's image */
	uint64_t hits;          /* samples, or how often it ran */
	struct weight weight;
	struct operation_sums *operations; /* or NULL */
	struct site_profile *same_key;     /* private */
};

/*
 * The lists have only items with events, the hottest first. The profile is valid until the decoding
 * is closed.
 */
struct profile {
	struct walk_result result;
	struct weight total;
	bool timed;              /* the weights have time */
	bool switched;           /* the threads have switch records */
	uint64_t from_ns, to_ns; /* or UNKNOWN */
	struct function_profile **functions;
	size_t function_count;
	struct thread_profile **threads;
	size_t thread_count;
	struct site_profile **sites;
	size_t site_count;
	struct memory_profile *memory; /* NULL without operations */
	struct call_node **blocks;     /* private */
	size_t node_count;
};

/* If SITES is set, this also totals by instruction. Returns NULL if events_walk() fails. */
struct profile *profile_build(struct decoding *decoding, const struct walk_options *options,
			      bool sites, struct error *err);
/* Sorts the lists by time or by count. A new profile is sorted by count. */
void profile_sort(struct profile *profile, bool by_time);

void profile_free(struct profile *profile);

/* Returns the node after NODE in a pre-order walk of ROOT's tree, or NULL after the last. */
const struct call_node *call_node_next(const struct call_node *node, const struct call_node *root);

#endif
