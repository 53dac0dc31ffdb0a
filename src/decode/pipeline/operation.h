/* One sampled instruction, as Arm SPE describes it. */
#ifndef DECODE_PIPELINE_OPERATION_H
#define DECODE_PIPELINE_OPERATION_H

#include "arch/cpu.h"
#include "base/numbers.h"

enum operation_kind {
	OPERATION_OTHER,
	OPERATION_LOAD,
	OPERATION_STORE,
	OPERATION_BRANCH,
};

/* The level of the memory hierarchy that served a load or store. */
enum memory_level {
	LEVEL_UNKNOWN,
	LEVEL_L1,
	LEVEL_BETWEEN, /* a cache between the first and the last */
	LEVEL_PEER,    /* the cache of another core or cluster */
	LEVEL_LLC,
	LEVEL_MEMORY,
	LEVEL_REMOTE,
	MEMORY_LEVELS,
};

/* Bits of EVENTS. */
enum {
	OPERATION_L1_ACCESS = 1 << 2,
	OPERATION_L1_MISS = 1 << 3,
	OPERATION_TLB_MISS = 1 << 5,
	OPERATION_MISPREDICTED = 1 << 7,
	OPERATION_LLC_ACCESS = 1 << 8,
	OPERATION_LLC_MISS = 1 << 9,
	OPERATION_REMOTE = 1 << 10,
};

/* Fields that the SPE record lacks are UNKNOWN. */
struct operation {
	enum operation_kind kind;
	enum memory_level level; /* of a load or store */
	uint64_t events;
	uint64_t target;
	uint64_t data_address;
	uint64_t data_source; /* its meaning depends on the CPU */
	uint64_t latency;     /* in cycles, as are its two parts */
	uint64_t issue_latency;
	uint64_t translation_latency;
};

#define NO_OPERATION                                                                               \
	((struct operation){ OPERATION_OTHER, LEVEL_UNKNOWN, 0, UNKNOWN, UNKNOWN, UNKNOWN,         \
			     UNKNOWN, UNKNOWN, UNKNOWN })

/*
 * Returns the memory level of a load or store. CORE is the model of the CPU that sampled it, which
 * determines what the data source means.
 */
enum memory_level operation_level(const struct operation *operation, enum arm_core core);
const char *memory_level_name(enum memory_level level);
const char *operation_kind_name(enum operation_kind kind);

#endif
