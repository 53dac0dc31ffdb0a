#include "decode/operation.h"

enum memory_level operation_level(const struct operation *operation)
{
	if (operation->events & OPERATION_REMOTE)
		return LEVEL_REMOTE;
	if (operation->events & OPERATION_LLC_MISS)
		return LEVEL_MEMORY;
	if (operation->events & OPERATION_LLC_ACCESS)
		return LEVEL_LLC;
	if (operation->events & OPERATION_L1_MISS)
		return LEVEL_BETWEEN;
	return operation->events & OPERATION_L1_ACCESS ? LEVEL_L1 : LEVEL_UNKNOWN;
}

const char *memory_level_name(enum memory_level level)
{
	static const char *const names[MEMORY_LEVELS] = { "unknown", "l1",     "beyond_l1",
							  "llc",     "memory", "remote" };

	return names[level];
}

const char *operation_kind_name(enum operation_kind kind)
{
	static const char *const names[] = { "other", "load", "store", "branch" };

	return names[kind];
}
