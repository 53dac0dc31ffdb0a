/* Asks a recording which functions its target has. Reading symbols takes a while. */
#ifndef APP_CONTROL_FUNCTION_LIST_H
#define APP_CONTROL_FUNCTION_LIST_H

#include "app/saved/job.h"

struct listed_function {
	char *name;
	char *object;
};

struct function_list {
	struct listed_function *items; /* object by object, in each by name, and none twice */
	size_t count;
	uint64_t left_out; /* of a list that would be too long */
};

/* A chore whose result is the list of those with PART in their names, for the recording on RING. */
struct job *function_list_start(const char *ring, const char *part);

#endif
