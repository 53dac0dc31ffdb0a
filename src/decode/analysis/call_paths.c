/* Allocates, finds and merges the nodes of call trees. */
#include "decode/analysis/call_paths.h"

#include <stdlib.h>

#include "base/memory.h"

enum {
	BLOCK_NODES = 4096,
	SHORT_LIST = 4,
};

/* A spare node is marked as its own callee. It keeps its CALLER until it is used again. */
static void release(struct node_pool *pool, struct call_node *node)
{
	node->first_callee = node;
	node->next = pool->spare;
	pool->spare = node;
	pool->used--;
}

struct call_node *call_node_new(struct node_pool *pool, const struct function *function)
{
	struct call_node *node = pool->spare;

	if (node) {
		pool->spare = node->next;
	} else {
		if (pool->used % BLOCK_NODES == 0)
			*ARRAY_ADD(pool->blocks, pool->block_count) =
				must_alloc(BLOCK_NODES, sizeof(*node));
		node = &pool->blocks[pool->block_count - 1][pool->used % BLOCK_NODES];
	}
	pool->used++;
	*node = (struct call_node){ .function = function };
	return node;
}

void node_pool_sort(struct node_pool *pool)
{
	pool->spare = NULL;
	for (size_t i = pool->block_count * BLOCK_NODES; i--;) {
		struct call_node *node = &pool->blocks[i / BLOCK_NODES][i % BLOCK_NODES];

		if (node->first_callee == node) {
			node->next = pool->spare;
			pool->spare = node;
		}
	}
}

void node_pool_free(struct node_pool *pool)
{
	for (size_t i = 0; i < pool->block_count; i++)
		free(pool->blocks[i]);
	free(pool->blocks);
}

struct call_node *call_node_adopt(struct call_node *caller, struct call_node *callee)
{
	callee->caller = caller;
	callee->next = caller->first_callee;
	return caller->first_callee = callee;
}

/* A callee that is found far down the list moves to the front, so hot paths are found quickly. */
static struct call_node *find_callee(struct call_node *caller, const struct function *function)
{
	struct call_node **link = &caller->first_callee, *callee;
	size_t steps = 0;

	for (; (callee = *link) && callee->function != function; link = &callee->next)
		steps++;
	if (!callee || steps < SHORT_LIST)
		return callee;
	*link = callee->next;
	return call_node_adopt(caller, callee);
}

struct call_node *call_node_callee(struct node_pool *pool, struct call_node *caller,
				   const struct function *function)
{
	struct call_node *callee = find_callee(caller, function);

	return callee ? callee : call_node_adopt(caller, call_node_new(pool, function));
}

/* Stacks may be too deep for recursion. */
void call_node_merge(struct node_pool *pool, struct call_node *into, struct call_node *from)
{
	for (struct call_node *at = from; at != from || at->first_callee;) {
		struct call_node *callee = at->first_callee, *match;

		if (!callee) {
			weight_add(&into->self, at->self);
			release(pool, at);
			at = at->caller;
			into = into->caller;
			continue;
		}
		at->first_callee = callee->next;
		match = find_callee(into, callee->function);
		if (match) {
			at = callee;
			into = match;
		} else {
			call_node_adopt(into, callee);
		}
	}
}

const struct call_node *call_node_next(const struct call_node *node, const struct call_node *root)
{
	if (node->first_callee)
		return node->first_callee;
	while (node != root && !node->next)
		node = node->caller;
	return node == root ? NULL : node->next;
}

/* How often a function is on the path that a merge has reached. */
struct nesting {
	uint32_t kept, rare;
};

struct rare_merge {
	struct node_pool *pool;
	const struct rare_paths *rare;
	struct nesting *nestings; /* by function ID */
	size_t count;
};

static struct nesting *nesting_of(struct rare_merge *merge, const struct call_node *node)
{
	while (node->function->id >= merge->count)
		(void)ARRAY_ADD(merge->nestings, merge->count);
	return &merge->nestings[node->function->id];
}

static void sum_totals(struct call_node *root)
{
	for (struct call_node *node = root->first_callee; node; node = node->next) {
		while (node->first_callee)
			node = node->first_callee;
		for (;; node = node->caller) {
			weight_add(&node->total, node->self);
			weight_add(&node->caller->total, node->total);
			if (node->next || node->caller == root)
				break;
		}
	}
}

/*
 * Frees the subtree TOP, and gives each node's own weight to a callee of INTO. A function that is
 * among the kept callers has all of that in its total anyway.
 */
static void flatten(struct rare_merge *merge, struct call_node *top, struct call_node *into)
{
	nesting_of(merge, top)->rare++;
	for (struct call_node *node = top; node;) {
		struct call_node *callee = node->first_callee, done;
		struct weight lost = { 0 };
		struct nesting *nesting;

		if (callee) {
			node->first_callee = callee->next;
			node = callee;
			nesting_of(merge, node)->rare++;
			continue;
		}
		done = *node;
		nesting = nesting_of(merge, node);
		if (!--nesting->rare)
			lost = done.total;
		weight_subtract(&lost, done.self);
		if (!nesting->kept && done.function != merge->rare->frame)
			merge->rare->correct(merge->rare->context, done.function, lost);
		release(merge->pool, node);
		node = node == top ? NULL : done.caller;
		if (done.self.count || done.self.events || done.self.ns)
			weight_add(&call_node_callee(merge->pool, into, done.function)->self,
				   done.self);
	}
}

/* Merging a callee that has none of its own would save nothing. */
static void merge_rare_callees(struct rare_merge *merge, struct call_node *caller)
{
	const struct rare_paths *rare = merge->rare;
	struct call_node *taken = NULL, *into;

	for (struct call_node **link = &caller->first_callee, *callee; (callee = *link);) {
		if (callee->first_callee && callee->total.events < rare->threshold &&
		    callee->function != rare->frame) {
			*link = callee->next;
			callee->next = taken;
			taken = callee;
		} else {
			link = &callee->next;
		}
	}
	into = taken ? call_node_callee(merge->pool, caller, rare->frame) : NULL;
	for (struct call_node *next; taken; taken = next) {
		next = taken->next;
		flatten(merge, taken, into);
	}
}

void call_paths_merge_rare(struct node_pool *pool, struct call_node *root,
			   const struct rare_paths *rare)
{
	struct rare_merge merge = { pool, rare, NULL, 0 };

	sum_totals(root);
	for (struct call_node *node = (struct call_node *)rare->kept; node; node = node->caller)
		node->total.events = UINT64_MAX;
	for (struct call_node *node = root;;) {
		node->total = (struct weight){ 0 };
		if (node != root)
			nesting_of(&merge, node)->kept++;
		merge_rare_callees(&merge, node);
		if (node->first_callee) {
			node = node->first_callee;
			continue;
		}
		for (; node != root && !node->next; node = node->caller)
			nesting_of(&merge, node)->kept--;
		if (node == root)
			break;
		nesting_of(&merge, node)->kept--;
		node = node->next;
	}
	free(merge.nestings);
}
