/* Merges the threads' call trees breadth first. */
#include "decode/analysis/call_tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/queue.h"

/* The profile's nodes that share a call path, and so become one node. */
struct bundle {
	struct tree_node node;
	const struct call_node **sources;
	size_t count;
};

static int compare_weights(const struct function *a, struct weight a_weight,
			   const struct function *b, struct weight b_weight)
{
	if (a_weight.events != b_weight.events)
		return compare_u64(b_weight.events, a_weight.events);
	return strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static int compare_bundles(const void *left, const void *right)
{
	const struct tree_node *a = &((const struct bundle *)left)->node;
	const struct tree_node *b = &((const struct bundle *)right)->node;

	return compare_weights(a->function, a->total, b->function, b->total);
}

static void add_source(struct bundle *bundle, const struct call_node *source)
{
	bundle->node.function = source->function;
	weight_add(&bundle->node.self, source->self);
	weight_add(&bundle->node.total, source->total);
	*ARRAY_ADD(bundle->sources, bundle->count) = source;
}

/* INDEXES maps each function to the index of its bundle, plus one. */
static struct bundle *bundle_callees(const struct bundle *caller, size_t *count)
{
	struct bundle *callees = NULL;
	struct map indexes = { 0 };

	*count = 0;
	for (size_t i = 0; i < caller->count; i++) {
		for (const struct call_node *source = caller->sources[i]->first_callee; source;
		     source = source->next) {
			size_t index = (uintptr_t)map_get(&indexes, source->function->id);

			if (!index || !callees) {
				(void)ARRAY_ADD(callees, *count);
				index = *count;
				map_put(&indexes, source->function->id, (void *)index);
			}
			add_source(&callees[index - 1], source);
		}
	}
	map_free(&indexes, NULL);
	if (*count)
		qsort(callees, *count, sizeof(*callees), compare_bundles);
	return callees;
}

struct call_tree call_tree_build(const struct profile *profile)
{
	struct queue waiting = QUEUE_OF(struct bundle);
	struct call_tree tree = { 0 };
	struct bundle bundle = { 0 };

	for (size_t i = 0; i < profile->thread_count; i++)
		add_source(&bundle, profile->threads[i]->root);
	queue_push(&waiting, &bundle);
	while (waiting.count) {
		struct bundle *callees;
		size_t count;

		bundle = *(struct bundle *)queue_oldest(&waiting);
		callees = bundle_callees(&bundle, &count);
		bundle.node.first_callee = (uint32_t)(tree.count + waiting.count);
		bundle.node.callee_count = (uint32_t)count;
		queue_pop(&waiting);
		for (size_t i = 0; i < count; i++) {
			callees[i].node.caller = (uint32_t)tree.count;
			callees[i].node.depth = bundle.node.depth + 1;
			queue_push(&waiting, &callees[i]);
		}
		*ARRAY_ADD(tree.nodes, tree.count) = bundle.node;
		free(bundle.sources);
		free(callees);
	}
	queue_free(&waiting);
	return tree;
}

void call_tree_free(struct call_tree *tree)
{
	free(tree->nodes);
	*tree = (struct call_tree){ 0 };
}

static bool repeats_an_outer_call(const struct tree_node *nodes, const struct tree_node *node)
{
	const struct function *caller = nodes[node->caller].function;

	for (uint32_t at = node->caller; at; at = nodes[at].caller)
		if (nodes[at].function == node->function &&
		    nodes[nodes[at].caller].function == caller)
			return true;
	return false;
}

static int compare_relatives(const void *left, const void *right)
{
	const struct relative *a = left, *b = right;

	return compare_weights(a->function, a->weight, b->function, b->weight);
}

struct relative *call_tree_relatives(const struct call_tree *tree, const struct function *function,
				     bool callers, size_t *count)
{
	struct relative *relatives = NULL;
	struct map indexes = { 0 };

	*count = 0;
	for (size_t i = 1; i < tree->count; i++) {
		const struct tree_node *node = &tree->nodes[i];
		const struct function *caller = tree->nodes[node->caller].function;
		const struct function *other = callers ? caller : node->function;
		size_t index;

		if (!caller || (callers ? node->function : caller) != function ||
		    repeats_an_outer_call(tree->nodes, node))
			continue;
		index = (uintptr_t)map_get(&indexes, other->id);
		if (!index || !relatives) {
			ARRAY_ADD(relatives, *count)->function = other;
			index = *count;
			map_put(&indexes, other->id, (void *)index);
		}
		weight_add(&relatives[index - 1].weight, node->total);
	}
	map_free(&indexes, NULL);
	if (*count)
		qsort(relatives, *count, sizeof(*relatives), compare_relatives);
	return relatives;
}
