/* Tests the pairing of function entries with exits, including when records are lost. */
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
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

/* The hit is DEPTH bytes below the top of the goroutine's stack, which is now at TOP. */
static uint64_t feed_go(struct calls *calls, uint64_t time_ns, enum probe_role role,
			uint64_t goroutine, uint64_t top, uint64_t depth)
{
	return feed(calls, (struct hit){ time_ns, 1, role, .tid = (int32_t)time_ns,
					 .stack = top - depth, .return_address = 0x401000,
					 .pairing = PAIR_BY_GO_FRAME, .goroutine = goroutine });
}

static void a_go_call_survives_a_restart_and_moves_of_its_stack(void **state)
{
	struct calls calls = { 0 };

	(void)state;
	feed_go(&calls, 10, ROLE_ENTRY, 7, 0x10800, 40);
	feed_go(&calls, 11, ROLE_RESTART, 7, 0x22000, 40);
	/* Another goroutine gets the stack that the first has left. */
	feed_go(&calls, 12, ROLE_ENTRY, 8, 0x10800, 40);
	feed_go(&calls, 13, ROLE_ENTRY, 7, 0x22000, 40);
	assert_int_equal(feed_go(&calls, 30, ROLE_EXIT, 7, 0x48000, 40), 20);
	assert_int_equal(calls.ended->entry.tid, 10);
	assert_int_equal(feed_go(&calls, 31, ROLE_EXIT, 8, 0x10800, 40), 19);
	assert_int_equal(feed_go(&calls, 32, ROLE_EXIT, 7, 0x48000, 40), UNKNOWN);
	assert_int_equal(calls.count, 0);
	calls_free(&calls);
}

static void go_recursion_and_panics_give_no_false_duration(void **state)
{
	struct calls calls = { 0 };

	(void)state;
	/* The depths differ by the stack's alignment, and the inner exit is reported twice. */
	feed_go(&calls, 10, ROLE_ENTRY, 7, 0x20000, 40);
	feed_go(&calls, 20, ROLE_ENTRY, 7, 0x20000, 40 + 2048);
	assert_int_equal(feed_go(&calls, 23, ROLE_EXIT, 7, 0x40000, 40 + 2048), 3);
	assert_int_equal(feed_go(&calls, 24, ROLE_EXIT, 7, 0x40000, 40 + 2048), UNKNOWN);
	/* This one panics, and the outer call recovers. */
	feed_go(&calls, 30, ROLE_ENTRY, 7, 0x40000, 200);
	assert_int_equal(feed_go(&calls, 50, ROLE_EXIT, 7, 0x40000, 40), 40);
	/* These two panic, and the caller tries again. */
	feed_go(&calls, 60, ROLE_ENTRY, 7, 0x40000, 40);
	feed_go(&calls, 70, ROLE_ENTRY, 7, 0x40000, 40);
	feed_go(&calls, 80, ROLE_ENTRY, 7, 0x80000, 40);
	assert_int_equal(feed_go(&calls, 85, ROLE_EXIT, 7, 0x80000, 40), 5);
	for (uint64_t i = 1; i <= 3 * (uint64_t)MAX_OPEN_CALLS; i++)
		feed_go(&calls, 100 + i, ROLE_ENTRY, 9, 1 << 30, 48 * i);
	assert_in_range(calls.count, 1, MAX_OPEN_CALLS);
	calls_free(&calls);
	assert_int_equal(calls.count, 0);
}

static uint64_t feed_span(struct calls *calls, uint64_t time_ns, enum probe_role role, int32_t tid)
{
	return feed(calls, (struct hit){ time_ns, 1, role, .tid = tid, .stack = 8 * time_ns,
					 .return_address = time_ns, .pairing = PAIR_BY_THREAD });
}

static void a_span_runs_from_its_threads_last_start(void **state)
{
	struct calls calls = { 0 };

	(void)state;
	feed_span(&calls, 10, ROLE_ENTRY, 1);
	feed_span(&calls, 20, ROLE_ENTRY, 1);
	feed_span(&calls, 21, ROLE_ENTRY, 2);
	assert_int_equal(feed_span(&calls, 25, ROLE_EXIT, 1), 5);
	assert_int_equal(feed_span(&calls, 26, ROLE_EXIT, 1), UNKNOWN);
	assert_int_equal(feed_span(&calls, 30, ROLE_LAP, 3), UNKNOWN);
	assert_int_equal(feed_span(&calls, 34, ROLE_LAP, 3), 4);
	assert_int_equal(feed_span(&calls, 40, ROLE_LAP, 3), 6);
	feed(&calls, (struct hit){ 41, .role = ROLE_LOST, .lost_until_ns = 50 });
	assert_int_equal(feed_span(&calls, 60, ROLE_LAP, 3), UNKNOWN);
	assert_int_equal(feed_span(&calls, 61, ROLE_EXIT, 2), UNKNOWN);
	calls_free(&calls);
}

static void a_string_is_trusted_only_if_it_was_read_before_the_exit(void **state)
{
	char text[] = "first";
	struct hit entry = { 1,
			     1,
			     ROLE_ENTRY,
			     .tid = gettid(),
			     .string_number = 1,
			     .arguments = { ARGUMENTS_C, 1, .values = { (uintptr_t)text } } };
	struct hit leave = { 2, 1, ROLE_EXIT, .tid = gettid() };
	struct calls calls = { 0 };

	(void)state;
	feed(&calls, entry);
	feed(&calls, leave);
	assert_int_equal(calls_details(&calls, &leave).string.state, STRING_LATE);
	/* The call has ended, but its exit has not been processed yet. */
	feed(&calls, entry);
	calls_read_strings(&calls, &entry, 1);
	feed(&calls, leave);
	assert_int_equal(calls_details(&calls, &leave).string.state, STRING_LATE);

	feed(&calls, entry);
	calls_read_strings(&calls, &entry, 1);
	leave.time_ns = clock_monotonic_ns();
	text[0] = 'w';
	feed(&calls, leave);
	assert_int_equal(calls_details(&calls, &leave).string.state, STRING_IN_TIME);
	assert_int_equal(calls_details(&calls, &leave).string.text[0], 'f');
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
		cmocka_unit_test(a_go_call_survives_a_restart_and_moves_of_its_stack),
		cmocka_unit_test(go_recursion_and_panics_give_no_false_duration),
		cmocka_unit_test(a_span_runs_from_its_threads_last_start),
		cmocka_unit_test(a_string_is_trusted_only_if_it_was_read_before_the_exit),
		cmocka_unit_test(duration_buckets_have_round_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
