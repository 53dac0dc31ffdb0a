/* Totals the events by call path, function, thread, instruction and data address. */
#ifndef DECODE_ANALYSIS_PROFILE_H
#define DECODE_ANALYSIS_PROFILE_H

#include "decode/analysis/call_paths.h"
#include "decode/analysis/memory_profile.h"
#include "decode/events/events.h"

struct longest_call {
	uint64_t ns; /* UNKNOWN if no call had a time */
	uint64_t since_ns;
	int32_t tid;
	bool whole; /* if false, the trace has only part of the call, and NS is a minimum */
};

struct function_profile {
	const struct function *function;
	struct weight self, total; /* recursion counts once */
	/*
	 * The sums of the squared periods, which estimate the variance. They are 0 if it is exact.
	 */
	double self_squares, total_squares;
	uint64_t calls;
	struct longest_call longest;
	uint64_t values;                   /* how many it wrote with PTWRITE */
	struct operation_sums *operations; /* or NULL */
	uint64_t last_sample;              /* private */
	size_t nesting;                    /* private */
};

struct thread_profile {
	struct traced_thread thread;
	struct call_node *root;
	uint64_t off_cpu_ns, switches;
	/* The rest is private. */
	struct call_node *pending, *current;
	struct map pending_lost; /* by function: what merging has taken from its total in PENDING */
	uint64_t waited_ns, waited_since_ns; /* the waits that the next range's duration includes */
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

/* The waits that began at one site, in all threads. */
struct wait_profile {
	const struct wait_site *site; /* NULL for those of which nothing is known */
	uint64_t ns, count, longest_ns;
};

/*
 * The lists have only items with events, the hottest first. The profile is valid until the decoding
 * is closed.
 */
struct profile {
	const struct decoding *decoding;
	struct walk_result result;
	struct weight total;
	double squares;          /* as in struct function_profile */
	uint64_t period;         /* of every sample; 1 in flow, and UNKNOWN if the periods differ */
	bool timed;              /* the weights have time */
	bool wall_clock;         /* it was built with PROFILE_WALL_CLOCK */
	bool switched;           /* the threads have switch records */
	uint64_t from_ns, to_ns; /* or UNKNOWN */
	struct function_profile **functions;
	size_t function_count;
	struct thread_profile **threads;
	size_t thread_count;
	struct site_profile **sites;
	size_t site_count;
	struct wait_profile **waits; /* only if the walk had the option WAITS */
	size_t wait_count;
	struct memory_profile *memory; /* NULL without operations */
	struct node_pool nodes;        /* private */
};

enum {
	PROFILE_SITES = 1 << 0, /* also total by instruction */
	/*
	 * Weigh by elapsed time. Each wait adds its time to a leaf that is named after its reason,
	 * such as "[lock: futex]", below the stack at which the thread waited. EVENTS then equals
	 * NS. The walk needs the option WAITS to find the reasons and the stacks.
	 */
	PROFILE_WALL_CLOCK = 1 << 1,
	/*
	 * Keep every call path, however much memory that takes. Otherwise the rarest are merged
	 * when there are too many, and a note says so. The totals of functions are exact either
	 * way.
	 */
	PROFILE_ALL_PATHS = 1 << 2,
};

/* FLAGS has bits of the enum above. Returns NULL if events_walk() fails. */
struct profile *profile_build(struct decoding *decoding, const struct walk_options *options,
			      unsigned flags, struct error *err);
/* Sorts the lists by time or by events. A new profile is sorted by events. */
void profile_sort(struct profile *profile, bool by_time);

/* Returns what the EVENTS of the weights count: "ns" for a clock, "events", or the flow's unit. */
const char *profile_weight_unit(const struct profile *profile);

void profile_free(struct profile *profile);

#endif
