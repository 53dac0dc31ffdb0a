/* Derives the memory level of an SPE operation from its data source or its events. */
#include "decode/pipeline/operation.h"

enum {
	DATA_SOURCES = 16
};

/*
 * Returns the meanings of the data source packet's values on CORE, or NULL. They are implementation
 * defined; these are the meanings that perf gives them (util/arm-spe.c).
 */
static const enum memory_level *data_sources(enum arm_core core)
{
	static const enum memory_level arm[DATA_SOURCES] = {
		[0x0] = LEVEL_L1,     [0x8] = LEVEL_BETWEEN, [0x9] = LEVEL_PEER, /* another core */
		[0xa] = LEVEL_PEER, /* the local cluster */
		[0xb] = LEVEL_LLC,  /* the system cache */
		[0xc] = LEVEL_PEER, /* another cluster */
		[0xd] = LEVEL_REMOTE, [0xe] = LEVEL_MEMORY,
	};
	static const enum memory_level ampere[DATA_SOURCES] = {
		[0x0] = LEVEL_PEER,   [0x3] = LEVEL_LLC, [0x5] = LEVEL_REMOTE,
		[0x7] = LEVEL_MEMORY, [0x8] = LEVEL_L1,  [0x9] = LEVEL_BETWEEN,
	};

	switch (core) {
	case ARM_NEOVERSE_N1:
	case ARM_NEOVERSE_N2:
	case ARM_NEOVERSE_V1:
	case ARM_NEOVERSE_V2:
	case ARM_NEOVERSE_V3:
	case ARM_COBALT_100:
	case ARM_CORTEX_A78C:
	case ARM_CORTEX_A715:
	case ARM_CORTEX_A720:
	case ARM_CORTEX_A720AE:
	case ARM_CORTEX_A725:
	case ARM_CORTEX_X1:
	case ARM_CORTEX_X1C:
	case ARM_CORTEX_X3:
	case ARM_CORTEX_X4:
	case ARM_CORTEX_X925:
		return arm;
	case ARM_AMPERE_1A:
		return ampere;
	default:
		return NULL;
	}
}

static enum memory_level level_by_events(const struct operation *operation)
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

enum memory_level operation_level(const struct operation *operation, enum arm_core core)
{
	const enum memory_level *levels = data_sources(core);

	/* On these cores a store's record does not say where the data went. */
	if (levels && operation->kind == OPERATION_STORE)
		return LEVEL_UNKNOWN;
	if (!levels || operation->data_source == UNKNOWN)
		return level_by_events(operation);
	return operation->data_source < DATA_SOURCES ? levels[operation->data_source]
						     : LEVEL_UNKNOWN;
}

const char *memory_level_name(enum memory_level level)
{
	static const char *const names[MEMORY_LEVELS] = { "unknown", "l1",     "beyond_l1", "peer",
							  "llc",     "memory", "remote" };

	return names[level];
}

const char *operation_kind_name(enum operation_kind kind)
{
	static const char *const names[] = { "other", "load", "store", "branch" };

	return names[kind];
}
