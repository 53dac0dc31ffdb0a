/* Compares two profiles, function by function. */
#ifndef DECODE_ANALYSIS_COMPARISON_H
#define DECODE_ANALYSIS_COMPARISON_H

#include "decode/analysis/profile.h"

enum change {
	CHANGE_SAME,
	CHANGE_SLOWER,
	CHANGE_FASTER,
	CHANGE_NEW,
	CHANGE_GONE,
};

/* Functions are matched by name and file name, so that two builds can be compared. */
struct difference {
	const struct function *function;
	enum change change; /* by self; where that is equal, by total */
	struct {
		uint64_t self, total, calls;
		uint64_t longest_ns; /* or UNKNOWN */
		bool present;
	} sides[2];
};

struct comparison {
	struct difference *rows; /* the greatest change of self first; the caller frees them */
	size_t count;
};

/*
 * Compares nanoseconds if BY_TIME is set, or else counts, for which both profiles must have the
 * same unit.
 */
struct comparison profiles_compare(const struct profile *before, const struct profile *after,
				   bool by_time);

const char *change_name(enum change change);

#endif
