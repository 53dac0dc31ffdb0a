/* Tracks which parts of a stream are in snapshots already, to count repeated bytes. */
#ifndef CAPTURE_BUFFER_RANGES_H
#define CAPTURE_BUFFER_RANGES_H

#include <stddef.h>
#include <stdint.h>

/* Start with { 0 }, and release LIST with free. */
struct ranges {
	struct range {
		uint64_t start;
		uint64_t end;
	} * list; /* disjoint, in no particular order */
	size_t count;
};

/*
 * Adds RANGE, and drops the ranges that end before OLDEST. Returns how many bytes of RANGE were
 * present already, and sets *LEADING to how many of those are at its start.
 */
uint64_t ranges_add(struct ranges *ranges, struct range range, uint64_t oldest, uint64_t *leading);

#endif
