#include "capture/triggers/go_stack.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

#define LARGEST_SEARCHED_STACK MIB

/* The first field of runtime.g. cgo relies on its place too. Both are 0 once the stack is freed. */
struct stack_bounds {
	uint64_t low, high;
};

static bool read_bounds(const struct hit *entry, struct stack_bounds *bounds)
{
	return proc_read_memory(entry->pid, entry->goroutine, bounds, sizeof(*bounds));
}

bool go_stack_lacks_call(const struct hit *entry)
{
	struct stack_bounds bounds, after;
	size_t count;
	uint64_t *words;
	bool lacks;

	/* A leaf on arm64 keeps the address in a register. */
	if (entry->pairing != PAIR_BY_GO_FRAME || !entry->return_address ||
	    !read_bounds(entry, &bounds) || bounds.high - bounds.low > LARGEST_SEARCHED_STACK)
		return false;
	count = (bounds.high - bounds.low) / sizeof(*words);
	if (!count)
		return true;
	words = must_alloc(count, sizeof(*words));
	lacks = proc_read_memory(entry->pid, bounds.low, words, count * sizeof(*words));
	for (size_t i = 0; lacks && i < count; i++)
		lacks = words[i] != entry->return_address;
	free(words);
	/* The stack may have moved meanwhile. */
	return lacks && read_bounds(entry, &after) && memcmp(&after, &bounds, sizeof(after)) == 0;
}
