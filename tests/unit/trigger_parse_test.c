/* Tests the spellings of triggers. */
#include "base/numbers.h"
#include "capture/triggers/trigger.h"
#include "support/unit.h"

static struct trigger_spec parsed(const char *text, enum trigger_kind kind, uint64_t amount)
{
	struct trigger_spec spec;
	struct error err;

	assert_true(trigger_parse(text, &spec, &err));
	assert_int_equal(spec.kind, kind);
	assert_int_equal(spec.amount, amount);
	return spec;
}

static void each_kind_has_its_time_and_names(void **state)
{
	struct trigger_spec spec;

	(void)state;
	parsed("loop:50ms", TRIGGER_LOOP, 50 * NS_PER_MS);
	parsed("runqueue:2us", TRIGGER_RUNQUEUE, 2 * NS_PER_US);
	spec = parsed("syscall:1s", TRIGGER_SYSCALL, NS_PER_S);
	assert_string_equal(spec.name, "");
	spec = parsed("syscall:1s:fsync,pread64", TRIGGER_SYSCALL, NS_PER_S);
	assert_string_equal(spec.name, "fsync,pread64");
	spec = parsed("stuck:1s:shop::pay@libshop", TRIGGER_STUCK, NS_PER_S);
	assert_string_equal(spec.name, "shop::pay");
	assert_string_equal(spec.place, "libshop");
	spec = parsed("usdt:python:gc__start@libpython", TRIGGER_USDT, 0);
	assert_string_equal(spec.provider, "python");
	assert_string_equal(spec.name, "gc__start");
	assert_string_equal(spec.place, "libpython");
}

static void two_dots_in_a_name_do_not_separate_points(void **state)
{
	struct trigger_spec spec =
		parsed("between:1s:main.F[...]@../a..usdt:db:done@../b", TRIGGER_BETWEEN, NS_PER_S);

	(void)state;
	assert_string_equal(spec.provider, "");
	assert_string_equal(spec.name, "main.F[...]");
	assert_string_equal(spec.place, "../a");
	assert_string_equal(spec.end.provider, "db");
	assert_string_equal(spec.end.name, "done");
	assert_string_equal(spec.end.place, "../b");
}

static void wrong_spellings_are_refused(void **state)
{
	static const char *const texts[] = {
		"loop",
		"loop:50",
		"loop:0ms",
		"loop:1s:main",
		"runqueue:1s:",
		"syscall:fsync",
		"syscall:1s:",
		"syscall:1s:read,",
		"syscall:1s:,a",
		"syscall:1s:a,,b",
		"syscall:1s:a || b",
		"stuck:1s",
		"usdt:db",
		"usdt::done",
		"usdt:db:done@",
		"between:1s:a",
		"between:a..b",
		"between:1s:usdt:a..b",
		"between:1s:a..",
		"between:1s:..b",
	};
	struct trigger_spec spec;
	struct error err;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		if (trigger_parse(texts[i], &spec, &err))
			fail_msg("%s was accepted", texts[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_has_its_time_and_names),
		cmocka_unit_test(two_dots_in_a_name_do_not_separate_points),
		cmocka_unit_test(wrong_spellings_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
