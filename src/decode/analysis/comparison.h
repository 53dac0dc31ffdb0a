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

struct difference_side {
	struct weight self, total;
	double self_squares, total_squares;
	uint64_t calls;
	uint64_t longest_ns; /* or UNKNOWN */
	bool present;
};

/* Functions are matched by name and file name, so that two builds can be compared. */
struct difference {
	const struct function *function;
	enum change change;               /* by self; where that is within the noise, by total */
	bool significant;                 /* self or total differs by more than sampling noise */
	uint64_t self_noise, total_noise; /* the largest differences in weight that are noise */
	struct difference_side sides[2];
};

struct comparison {
	struct difference *rows; /* the greatest change of self first; the caller frees them */
	size_t count;
	bool by_time;  /* the weights that were compared are nanoseconds, and not events */
	bool by_count; /* all samples have one period, so their counts are comparable too */
};

/* Returns whether both profiles count the same kind of event, at whatever rates. */
bool profiles_are_alike(const struct profile *a, const struct profile *b);

/*
 * Compares nanoseconds if BY_TIME is set or the profiles are not alike, in which case both must be
 * timed. Otherwise it compares events.
 */
struct comparison profiles_compare(const struct profile *before, const struct profile *after,
				   bool by_time);

static inline uint64_t weight_distance(struct weight a, struct weight b, bool by_time)
{
	uint64_t from = weight_in(a, by_time), to = weight_in(b, by_time);

	return from > to ? from - to : to - from;
}

/* Returns the figure to show for WEIGHT. It is in the same unit on both sides. */
static inline uint64_t comparison_amount(const struct comparison *comparison, struct weight weight)
{
	return comparison->by_count ? weight.count : weight_in(weight, comparison->by_time);
}

/* Returns whether the two sides differ, but by no more than sampling noise. */
bool difference_is_noise(const struct comparison *comparison, const struct difference *row);

const char *change_name(enum change change);

#endif
