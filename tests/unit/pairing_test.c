/* Tests the pairing of function entries with exits, including when records are lost. */
#include <stdlib.h>

#include "base/numbers.h"
#include "capture/triggers/calls.h"
#include "capture/triggers/trigger.h"
#include "support/unit.h"

static uint64_t feed(struct calls *calls, struct hit hit)
{
	uint64_t duration_ns = 0;

	return calls_process_hit(calls, &hit, &duration_ns) ? duration_ns : UNKNOWN;
}

/* A 3 ns call starts every 10 ns. Runs of records are dropped, leaving only a ROLE_LOST marker. */
static void lost_records_give_no_false_duration(void **state)
{
	struct calls calls = { 0 };
	uint64_t lost_until = 0, timed = 0;
	unsigned seed = 1;

	(void)state;
	for (uint64_t step = 2; step < 200000; step++) {
		struct hit hit = { step / 2 * 10 + step % 2 * 3, 1,
				   step % 2 ? ROLE_EXIT : ROLE_ENTRY, .stack = 64 };
		uint64_t duration_ns;

		/*
		 * Another CPU's buffer is not full, so some records still arrive during the loss.
		 */
		if (hit.time_ns <= lost_until && rand_r(&seed) % 2)
			continue;
		duration_ns = feed(&calls, hit);
		assert_true(duration_ns == UNKNOWN || duration_ns == 3);
		timed += duration_ns == 3;
		if (rand_r(&seed) % 50)
			continue;
		lost_until = max_u64(lost_until, hit.time_ns + (uint64_t)rand_r(&seed) % 100);
		feed(&calls,
		     (struct hit){ hit.time_ns, .role = ROLE_LOST, .lost_until_ns = lost_until });
	}
	assert_in_range(timed, 70000, 100000);
	calls_free(&calls);
}

static void calls_that_never_end_stay_bounded(void **state)
{
	struct calls calls = { 0 };
	uint64_t time_ns = 1;

	(void)state;
	for (; time_ns <= 5 * (uint64_t)MAX_OPEN_CALLS; time_ns++)
		feed(&calls, (struct hit){ time_ns, 1, ROLE_ENTRY, .stack = 16 * time_ns });
	assert_in_range(calls.open.count, 1, MAX_OPEN_CALLS);
	assert_int_equal(feed(&calls, (struct hit){ time_ns + 6, 1, ROLE_EXIT,
						    .stack = 16 * (time_ns - 1) }),
			 7);
	calls_free(&calls);
}

/* A breakpoint on arm64's retaa sees the link register before it is authenticated. */
static void a_signed_return_address_is_the_same_address(void **state)
{
	struct hit entry = { 10, 1, ROLE_ENTRY, .stack = 64, .return_address = 0x7f80001234 };
	struct hit leave = { 17, 1, ROLE_EXIT, .stack = 64, .return_address = 0x5ad2ff80001234 };
	struct calls calls = { 0 };

	(void)state;
	feed(&calls, entry);
	assert_int_equal(feed(&calls, leave), 7);
	feed(&calls, entry);
	leave.return_address += 4;
	assert_int_equal(feed(&calls, leave), UNKNOWN);
	calls_free(&calls);
}

static void duration_buckets_have_round_bounds(void **state)
{
	(void)state;
	assert_int_equal(duration_floor(duration_bucket(99)), 0);
	assert_int_equal(duration_floor(duration_bucket(2400 * NS_PER_US)), 2 * NS_PER_MS);
	assert_int_equal(duration_floor(duration_bucket(5 * NS_PER_S)), 5 * NS_PER_S);
	assert_int_equal(duration_bucket(UINT64_MAX), DURATION_BUCKETS - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lost_records_give_no_false_duration),
		cmocka_unit_test(calls_that_never_end_stay_bounded),
		cmocka_unit_test(a_signed_return_address_is_the_same_address),
		cmocka_unit_test(duration_buckets_have_round_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
