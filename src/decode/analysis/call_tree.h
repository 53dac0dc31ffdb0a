/*
 * Merges the call trees of a profile's threads, for flame graphs and for lists of callers and
 * callees.
 */
#ifndef DECODE_ANALYSIS_CALL_TREE_H
#define DECODE_ANALYSIS_CALL_TREE_H

#include "decode/analysis/profile.h"

struct tree_node {
	const struct function *function; /* NULL for the root */
	struct weight self, total;
	uint32_t caller;
	uint32_t first_callee, callee_count; /* callees are adjacent, the heaviest first */
	uint32_t depth;
};

/* Node 0 is the root. Callers come before their callees. */
struct call_tree {
	struct tree_node *nodes;
	size_t count;
};

struct call_tree call_tree_build(const struct profile *profile);
void call_tree_free(struct call_tree *tree);

/*
 * The weight of the calls between a function and one of its callers or callees. Recursion counts
 * once.
 */
struct relative {
	const struct function *function;
	struct weight weight;
};

/*
 * Returns FUNCTION's callers if CALLERS is set, or else its callees, the heaviest first. Free the
 * result with free().
 */
struct relative *call_tree_relatives(const struct call_tree *tree, const struct function *function,
				     bool callers, size_t *count);

#endif
