/* Tests which differences between two profiles count as more than sampling noise. */
#include <stdlib.h>

#include "decode/analysis/comparison.h"
#include "support/unit.h"

struct side {
	uint64_t samples, period;
	bool exact;
};

/* Compares two profiles in which "f" has these samples, out of 1000 more. */
static struct difference compare(struct side before, struct side after)
{
	static struct image image;
	static const struct function function = { .name = "f", .image = &image };
	static const struct snapshot_event event;
	static const struct decoding decoding = { .content = CONTENT_SAMPLES, .event = &event };
	struct function_profile functions[2], *lists[] = { &functions[0], &functions[1] };
	struct profile profiles[2];
	struct comparison comparison;
	struct difference row;

	for (size_t i = 0; i < 2; i++) {
		struct side side = i ? after : before;
		struct weight weight = { side.samples, side.samples * side.period, 0 };
		double square = side.exact ? 0 : (double)(side.period * side.period);
		uint64_t all = side.samples + 1000;

		functions[i] =
			(struct function_profile){ &function, weight, weight,
						   square * (double)side.samples,
						   .total_squares = square * (double)side.samples };
		profiles[i] = (struct profile){ .decoding = &decoding,
						.total = { all, all * side.period, 0 },
						.squares = square * (double)all,
						.period = side.period,
						.functions = &lists[i],
						.function_count = side.samples > 0 };
	}
	comparison = profiles_compare(&profiles[0], &profiles[1], false);
	assert_int_equal(comparison.count, 1);
	row = comparison.rows[0];
	free(comparison.rows);
	return row;
}

static void only_a_difference_beyond_the_noise_is_a_change(void **state)
{
	static const struct {
		struct side before, after;
		enum change change;
		bool significant;
	} cases[] = {
		{ { 4, 100, false }, { 5, 100, false }, CHANGE_SAME, false },
		{ { 100, 100, false }, { 140, 100, false }, CHANGE_SAME, false },
		{ { 100, 100, false }, { 150, 100, false }, CHANGE_SLOWER, true },
		{ { 0, 100, false }, { 9, 100, false }, CHANGE_NEW, false },
		{ { 0, 100, false }, { 10, 100, false }, CHANGE_NEW, true },
		/* The rates differ. */
		{ { 4000, 100, false }, { 100, 4000, false }, CHANGE_SAME, false },
		{ { 4000, 100, false }, { 200, 4000, false }, CHANGE_SLOWER, true },
		{ { 4000, 100, false }, { 50, 4000, false }, CHANGE_FASTER, true },
		{ { 40, 100, false }, { 0, 4000, false }, CHANGE_GONE, false },
		{ { 0, 100, false }, { 1, 4000, false }, CHANGE_NEW, false },
		/* Every event was recorded. */
		{ { 4, 1, true }, { 5, 1, true }, CHANGE_SLOWER, true },
	};

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct difference row = compare(cases[i].before, cases[i].after);

		assert_string_equal(change_name(row.change), change_name(cases[i].change));
		assert_int_equal(row.significant, cases[i].significant);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_difference_beyond_the_noise_is_a_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
