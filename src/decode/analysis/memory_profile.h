/* Sums over sampled operations: latencies, misses, and the data that they touch. */
#ifndef DECODE_ANALYSIS_MEMORY_PROFILE_H
#define DECODE_ANALYSIS_MEMORY_PROFILE_H

#include "decode/events/events.h"

enum {
	LATENCY_PAGE = 64
};

struct operation_sums {
	uint64_t count;
	uint64_t loads, stores, branches;
	uint64_t l1_misses, llc_misses, tlb_misses, mispredictions;
	uint64_t timed;   /* how many had a latency */
	uint64_t latency; /* their sum, in cycles */
	uint64_t **pages; /* private: a histogram of latencies */
	size_t page_count;
};

/* Allocates *PLACE if it is NULL. */
void operation_sums_add(struct operation_sums **place, const struct operation *operation);

/*
 * Returns the lowest latency that PERCENT of the operations did not exceed, or UNKNOWN if none had
 * a latency.
 */
uint64_t operation_sums_percentile(const struct operation_sums *sums, unsigned percent);

void operation_sums_free(struct operation_sums *sums);

struct data_profile {
	uint64_t address;
	uint64_t count;
	uint64_t latency; /* summed */
	uint64_t l1_misses;
	const struct function *function; /* the one that accessed it with the highest latency */
	uint32_t worst_latency;
	int32_t pid;
};

struct memory_profile {
	struct operation_sums *all;
	struct operation_sums *levels[MEMORY_LEVELS]; /* for loads and stores; NULL if none */
	struct data_profile *data;                    /* the hottest first */
	size_t data_count;
	/*
	 * The table has a fixed size. If rare addresses were evicted, this is false and each count
	 * is a lower bound.
	 */
	bool exact;
};

/* Allocates *PLACE if it is NULL. The other two functions accept a NULL profile. */
void memory_profile_add(struct memory_profile **place, const struct traced_event *event);
void memory_profile_finish(struct memory_profile *profile);
void memory_profile_free(struct memory_profile *profile);

#endif
