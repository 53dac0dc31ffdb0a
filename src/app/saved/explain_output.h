/* The stalls of many snapshots, grouped by cause, as `auxtop explain` prints them. */
#ifndef APP_SAVED_EXPLAIN_OUTPUT_H
#define APP_SAVED_EXPLAIN_OUTPUT_H

#include "base/json.h"
#include "decode/explain/explanation.h"

/* The stalls whose first causes have the same kind and function. */
struct stall_group {
	enum cause_kind kind;
	char *function; /* or NULL */
	uint64_t *ids;  /* of each stall's snapshot, or 0 */
	size_t count;
	uint64_t longest_ns;
	size_t longest; /* an index into the collection's stalls */
};

/*
 * It outlives the decodings, so it holds each stall as it will be printed. Initialize with { 0 }.
 */
struct stall_collection {
	struct collected_stall {
		uint64_t id;
		char *text; /* safe for a terminal */
		json_t *json;
	} * stalls;
	size_t stall_count;
	struct stall_group *groups;
	size_t group_count;
	char **notes;
	size_t note_count;
	bool whole_ring; /* it has several snapshots, which --id did not select */
};

void collection_add(struct stall_collection *collection, const struct summary *summary,
		    const struct explanation *explanation);

/* Adds a copy of TEXT, unless the collection has that note already. */
void collection_add_note(struct stall_collection *collection, const char *text);

/* Of a whole ring, it shows only the longest stall of each group. */
void collection_print(struct stall_collection *collection);
json_t *collection_json(struct stall_collection *collection);
void collection_free(struct stall_collection *collection);

/* Returns the names of the functions, the innermost first, or null for the empty stack. */
json_t *stack_json(const struct stack *stack);

/* ID is that of the snapshot, or 0. */
json_t *stall_json(const struct stall *stall, uint64_t id);

#endif
