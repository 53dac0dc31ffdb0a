/* Matches the functions of two profiles, and sorts them by how much they changed. */
#include "decode/analysis/comparison.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/memory.h"

const char *change_name(enum change change)
{
	static const char *const names[] = { "same", "slower", "faster", "new", "gone" };

	return names[change];
}

/* A JIT's map is named after the process, which differs from run to run. */
static uint64_t key_of(const struct function *function)
{
	const struct image *image = function->image;
	const char *file =
		image->path && image->kind != OBJECT_JIT_MAP ? basename(image->path) : "";
	const char *name = function->name ? function->name : "";

	return XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(file, strlen(file)));
}

static void add_side(struct comparison *comparison, struct map *rows, const struct profile *profile,
		     size_t side, bool by_time)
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
		row->sides[side].self += weight_in(function->self, by_time);
		row->sides[side].total += weight_in(function->total, by_time);
		row->sides[side].calls += function->calls;
		/* UNKNOWN is the largest value, so adding one wraps it to the smallest. */
		row->sides[side].longest_ns =
			max_u64(row->sides[side].longest_ns + 1, function->longest.ns + 1) - 1;
	}
}

static enum change change_of(const struct difference *row)
{
	int order = compare_u64(row->sides[1].self, row->sides[0].self);

	if (!row->sides[0].present || !row->sides[1].present)
		return row->sides[1].present ? CHANGE_NEW : CHANGE_GONE;
	if (!order)
		order = compare_u64(row->sides[1].total, row->sides[0].total);
	return order > 0 ? CHANGE_SLOWER : order < 0 ? CHANGE_FASTER : CHANGE_SAME;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static int compare_rows(const void *left, const void *right)
{
	const struct difference *a = left, *b = right;
	int order = compare_u64(distance(b->sides[0].self, b->sides[1].self),
				distance(a->sides[0].self, a->sides[1].self));

	if (!order)
		order = compare_u64(distance(b->sides[0].total, b->sides[1].total),
				    distance(a->sides[0].total, a->sides[1].total));
	return order ? order : compare_u64(key_of(a->function), key_of(b->function));
}

struct comparison profiles_compare(const struct profile *before, const struct profile *after,
				   bool by_time)
{
	struct comparison comparison = { must_alloc(before->function_count + after->function_count,
						    sizeof(struct difference)),
					 0 };
	struct map rows = { 0 };

	add_side(&comparison, &rows, before, 0, by_time);
	add_side(&comparison, &rows, after, 1, by_time);
	map_free(&rows, NULL);
	for (size_t i = 0; i < comparison.count; i++)
		comparison.rows[i].change = change_of(&comparison.rows[i]);
	qsort(comparison.rows, comparison.count, sizeof(*comparison.rows), compare_rows);
	return comparison;
}
