/* Tests the cache of blocks against libipt, on random programs. */
#include <inttypes.h>

#include "support/pt_compare.h"
#include "support/pt_runs.h"
#include "support/specimen.h"
#include "support/unit.h"

#ifdef HAVE_LIBIPT
static struct pt_comparison compare(struct pt_run *run, uint64_t seed, bool damaged)
{
	struct snapshot *snapshot = pt_run_snapshot(run);
	struct pt_comparison result = pt_compare(snapshot, damaged);

	snapshot_free(snapshot);
	if (result.difference[0])
		fail_msg("seed %" PRIu64 ": %s", seed, result.difference);
	return result;
}

static void valid_trace_gives_what_ran_and_hardly_needs_libipt(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 200; seed++) {
		struct pt_run run = pt_run_new(seed, 3000);
		struct pt_comparison result = compare(&run, seed, false);

		assert_int_equal(result.instructions, run.instructions);
		assert_true(result.bytes - result.walked_bytes < 64);
	}
}

static void damage_has_the_same_effect_on_both(void **state)
{
	uint64_t bytes = 0, walked_bytes = 0;

	(void)state;
	for (uint64_t seed = 1; seed <= 2000; seed++) {
		struct pt_run run = pt_run_new(seed, 300);
		struct bytes *victim = seed % 4 ? &run.trace : &run.code;
		struct pt_comparison result;
		uint64_t random = seed;

		for (uint64_t hits = 1 + draw(&random, 3); hits; hits--)
			victim->data[draw(&random, victim->size)] ^= 1 << draw(&random, 8);
		result = compare(&run, seed, true);
		bytes += result.bytes;
		walked_bytes += result.walked_bytes;
	}
	assert_in_range(walked_bytes, bytes / 10, bytes - bytes / 10);
}
#else
static void needs_libipt(void **state)
{
	(void)state;
	skip_because("built without libipt");
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
#ifdef HAVE_LIBIPT
		cmocka_unit_test(valid_trace_gives_what_ran_and_hardly_needs_libipt),
		cmocka_unit_test(damage_has_the_same_effect_on_both),
#else
		cmocka_unit_test(needs_libipt),
#endif
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
