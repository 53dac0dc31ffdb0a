/* Asks a recording for its target's functions and USDT probes. */
#ifndef APP_CONTROL_FUNCTION_LIST_H
#define APP_CONTROL_FUNCTION_LIST_H

#include "app/saved/job.h"

struct listed_function {
	char *name; /* as a trigger spells it: a probe is "usdt:PROVIDER:NAME" */
	char *object;
};

struct function_list {
	/* Grouped by object, then sorted by name, without duplicates. */
	struct listed_function *items;
	size_t count;
	uint64_t left_out; /* how many were omitted because the list was too long */
};

/* Asks the recording on RING for those whose names contain PART. Returns NULL on failure. */
struct function_list *function_list_fetch(const char *ring, const char *part, struct error *err);
void function_list_free(void *list);

/* Does the same as a job, because reading symbols is slow. The result is a struct function_list. */
struct job *function_list_start(const char *ring, const char *part);

#endif
