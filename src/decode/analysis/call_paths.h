/* Trees of call paths with their weights, in bounded memory. */
#ifndef DECODE_ANALYSIS_CALL_PATHS_H
#define DECODE_ANALYSIS_CALL_PATHS_H

#include "symbols/image.h"

/* The name of the frame that takes the place of merged paths. */
#define RARE_PATHS_NAME "[rare paths]"

struct weight {
	uint64_t count; /* in the decoding's unit */
	/*
	 * The sum of the samples' periods, which is the number of events that they represent. In
	 * flow it equals COUNT.
	 */
	uint64_t events;
	uint64_t ns;
};

static inline void weight_add(struct weight *sum, struct weight weight)
{
	sum->count += weight.count;
	sum->events += weight.events;
	sum->ns += weight.ns;
}

static inline void weight_subtract(struct weight *sum, struct weight weight)
{
	sum->count -= weight.count;
	sum->events -= weight.events;
	sum->ns -= weight.ns;
}

/* Returns the value from which shares, widths and order are computed. */
static inline uint64_t weight_in(struct weight weight, bool time)
{
	return time ? weight.ns : weight.events;
}

/* Returns the value that is shown beside a share. */
static inline uint64_t amount_in(struct weight weight, bool time)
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

/* The nodes of any number of trees. Initialize it with { 0 }. */
struct node_pool {
	size_t used;
	/* The rest is private. */
	struct call_node **blocks;
	size_t block_count;
	struct call_node *spare;
};

struct call_node *call_node_new(struct node_pool *pool, const struct function *function);
void node_pool_free(struct node_pool *pool);

/* Orders the spare nodes by address, so that the nodes of a new path lie together in memory. */
void node_pool_sort(struct node_pool *pool);

/* Makes CALLEE a callee of CALLER, and returns it. */
struct call_node *call_node_adopt(struct call_node *caller, struct call_node *callee);

/* Finds CALLER's callee in FUNCTION, or adds it. */
struct call_node *call_node_callee(struct node_pool *pool, struct call_node *caller,
				   const struct function *function);

/* Moves FROM's callees into the tree INTO. */
void call_node_merge(struct node_pool *pool, struct call_node *into, struct call_node *from);

/* Returns the node after NODE in a pre-order walk of ROOT's tree, or NULL after the last. */
const struct call_node *call_node_next(const struct call_node *node, const struct call_node *root);

struct rare_paths {
	uint64_t threshold;           /* a subtree with fewer events is rare */
	const struct function *frame; /* named RARE_PATHS_NAME */
	const struct call_node *kept; /* this node and its callers are never rare; may be NULL */
	/*
	 * Is called for each function whose total in the tree changes. The sum of all its LOST,
	 * modulo 2^64, is what that total has lost.
	 */
	void (*correct)(void *context, const struct function *function, struct weight lost);
	void *context;
};

/*
 * Replaces each path "A;B;C;D", in which B is the root of a rare subtree, by "A;[rare paths];D".
 * The TOTAL of each node must be 0, and is so again afterwards.
 */
void call_paths_merge_rare(struct node_pool *pool, struct call_node *root,
			   const struct rare_paths *rare);

#endif
