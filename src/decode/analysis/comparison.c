/* Matches the functions of two profiles, and sorts them by how much they changed. */
#include "decode/analysis/comparison.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

/* Chance exceeds this many standard deviations in about 3 of 1000 functions. */
#define NOISE_DEVIATIONS 3.0

const char *change_name(enum change change)
{
	static const char *const names[] = { "same", "slower", "faster", "new", "gone" };

	return names[change];
}

/*
 * A JIT's map is named after the process, which differs from run to run. An address identifies a
 * function only within one build, so an unnamed function matches none from another.
 */
static uint64_t key_of(const struct function *function)
{
	const struct image *image = function->image;
	const char *file =
		image->path && image->kind != OBJECT_JIT_MAP ? basename(image->path) : "";
	const char *name = function_is_known(function) ? function_label(function) : "";

	if (function->label)
		return XXH3_64bits_withSeed(image->build_id.bytes, BUILD_ID_BYTES,
					    XXH3_64bits(name, strlen(name)));
	return XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(file, strlen(file)));
}

static void add_side(struct comparison *comparison, struct map *rows, const struct profile *profile,
		     size_t side)
{
	for (size_t i = 0; i < profile->function_count; i++) {
		const struct function_profile *function = profile->functions[i];
		struct difference *row = map_get(rows, key_of(function->function));

		if (!row) {
			row = &comparison->rows[comparison->count++];
			row->sides[0].longest_ns = row->sides[1].longest_ns = UNKNOWN;
			map_put(rows, key_of(function->function), row);
		}
		row->function = function->function;
		row->sides[side].present = true;
		weight_add(&row->sides[side].self, function->self);
		weight_add(&row->sides[side].total, function->total);
		row->sides[side].self_squares += function->self_squares;
		row->sides[side].total_squares += function->total_squares;
		row->sides[side].calls += function->calls;
		/* UNKNOWN is the largest value, so adding one wraps it to the smallest. */
		row->sides[side].longest_ns =
			max_u64(row->sides[side].longest_ns + 1, function->longest.ns + 1) - 1;
	}
}

/* A sum of sampled weights, and the weight that one of its samples typically has. */
struct estimate {
	double sum, step;
};

/* A function without samples takes its step from the whole profile. */
static struct estimate estimate_of(const struct profile *profile, struct weight weight,
				   double squares, bool by_time)
{
	struct weight basis = weight.events ? weight : profile->total;
	double events = (double)max_u64(basis.events, 1);

	return (struct estimate){ (double)weight_in(weight, by_time),
				  (weight.events ? squares : profile->squares) / events *
					  (double)weight_in(basis, by_time) / events };
}

/*
 * Sample counts are taken to follow a Poisson distribution, so a sum has the variance SUM * STEP.
 * At a low rate a function can have no sample by chance, which would make that variance 0. So the
 * variance is also estimated from the other side's sum, and the larger result is used.
 */
static uint64_t noise_between(struct estimate a, struct estimate b)
{
	double variance = fmax(a.sum * a.step + b.sum * b.step, a.sum * b.step + b.sum * a.step);

	return (uint64_t)fmin(NOISE_DEVIATIONS * sqrt(variance), 0x1p62);
}

bool difference_is_noise(const struct comparison *comparison, const struct difference *row)
{
	return !row->significant &&
	       (weight_distance(row->sides[0].self, row->sides[1].self, comparison->by_time) ||
		weight_distance(row->sides[0].total, row->sides[1].total, comparison->by_time));
}

static enum change change_between(struct weight before, struct weight after, uint64_t noise,
				  bool by_time)
{
	if (weight_distance(before, after, by_time) <= noise)
		return CHANGE_SAME;
	return weight_in(after, by_time) > weight_in(before, by_time) ? CHANGE_SLOWER
								      : CHANGE_FASTER;
}

static void classify(struct difference *row, const struct profile *before,
		     const struct profile *after, bool by_time)
{
	const struct difference_side *a = &row->sides[0], *b = &row->sides[1];

	row->self_noise = noise_between(estimate_of(before, a->self, a->self_squares, by_time),
					estimate_of(after, b->self, b->self_squares, by_time));
	row->total_noise = noise_between(estimate_of(before, a->total, a->total_squares, by_time),
					 estimate_of(after, b->total, b->total_squares, by_time));
	row->change = change_between(a->self, b->self, row->self_noise, by_time);
	if (row->change == CHANGE_SAME)
		row->change = change_between(a->total, b->total, row->total_noise, by_time);
	row->significant = row->change != CHANGE_SAME;
	if (a->present && b->present)
		return;
	row->change = b->present ? CHANGE_NEW : CHANGE_GONE;
	row->significant |= !row->total_noise;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct difference *a = left, *b = right;
	bool by_time = *(const bool *)context;
	int order = compare_u64(weight_distance(b->sides[0].self, b->sides[1].self, by_time),
				weight_distance(a->sides[0].self, a->sides[1].self, by_time));

	if (!order)
		order = compare_u64(weight_distance(b->sides[0].total, b->sides[1].total, by_time),
				    weight_distance(a->sides[0].total, a->sides[1].total, by_time));
	return order ? order : compare_u64(key_of(a->function), key_of(b->function));
}

/* The type of a dynamic PMU differs between machines, so equal names are also accepted. */
bool profiles_are_alike(const struct profile *a, const struct profile *b)
{
	const struct snapshot_event *one = a->decoding->event, *other = b->decoding->event;
	const struct perf_event_attr *first = &one->attr.attr, *second = &other->attr.attr;

	if (a->decoding->content != b->decoding->content)
		return false;
	if (a->decoding->content != CONTENT_SAMPLES)
		return strcmp(a->decoding->unit, b->decoding->unit) == 0;
	return (event_is_clock(first) && event_is_clock(second)) ||
	       (first->type == second->type && first->config == second->config) ||
	       (one->name && other->name && strcmp(one->name, other->name) == 0);
}

struct comparison profiles_compare(const struct profile *before, const struct profile *after,
				   bool by_time)
{
	struct comparison comparison = {
		.rows = must_alloc(before->function_count + after->function_count,
				   sizeof(struct difference)),
		.by_time = by_time || !profiles_are_alike(before, after),
	};
	struct map rows = { 0 };

	comparison.by_count =
		!comparison.by_time && before->period == after->period && before->period != UNKNOWN;
	comparison.by_time |=
		!comparison.by_count && event_is_clock(&before->decoding->event->attr.attr);
	add_side(&comparison, &rows, before, 0);
	add_side(&comparison, &rows, after, 1);
	map_free(&rows, NULL);
	for (size_t i = 0; i < comparison.count; i++)
		classify(&comparison.rows[i], before, after, comparison.by_time);
	qsort_r(comparison.rows, comparison.count, sizeof(*comparison.rows), compare_rows,
		&comparison.by_time);
	return comparison;
}
