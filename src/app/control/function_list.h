/* Asks a recording for its target's functions. This is a job because reading symbols is slow. */
#ifndef APP_CONTROL_FUNCTION_LIST_H
#define APP_CONTROL_FUNCTION_LIST_H

#include "app/saved/job.h"

struct listed_function {
	char *name;
	char *object;
};

struct function_list {
	/* Grouped by object, then sorted by name, without duplicates. */
	struct listed_function *items;
	size_t count;
	uint64_t left_out; /* how many were omitted because the list was too long */
};

/*
 * Starts a job that asks the recording on RING for the functions whose names contain PART. The
 * result is a struct function_list.
 */
struct job *function_list_start(const char *ring, const char *part);

#endif
