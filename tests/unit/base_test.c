/* Tests for units, text and containers. */
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpus.h"
#include "base/json.h"
#include "base/map.h"
#include "base/numbers.h"
#include "base/queue.h"
#include "base/text.h"
#include "base/units.h"
#include "support/unit.h"

static void sizes_are_read_as_people_type_them(void **state)
{
	static const char *const four_mib[] = { "4M",    "4m",   "4MiB",    "4 MB",    " 4mb ",
						"4096K", "4.0M", "4194304", "4194304B" };
	static const char *const bad[] = { "",           "M",     "-4M",  "4X",
					   "4,5M",       "1e3",   "0x10", "1.5",
					   "4M4",        "4 M B", "inf",  "99999999999999999999",
					   "9999999999T" };
	struct error err;
	uint64_t size;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(four_mib); i++) {
		assert_true(parse_size(four_mib[i], &size, &err));
		assert_int_equal(size, 4 * MIB);
	}
	assert_true(parse_size("0.5G", &size, &err));
	assert_int_equal(size, 512 * MIB);
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		assert_false(parse_size(bad[i], &size, &err));
		assert_true(err.usage);
	}
	assert_false(parse_capacity("0K", &size, &err));
}

static void times_and_figures(void **state)
{
	struct error err;
	uint64_t ns;

	(void)state;
	assert_true(parse_duration("2.5 ms", &ns, &err));
	assert_int_equal(ns, 2500000);
	assert_true(parse_duration("10", &ns, &err));
	assert_int_equal(ns, 10 * NS_PER_S);
	assert_true(parse_duration("10m", &ns, &err));
	assert_int_equal(ns, 600 * NS_PER_S);
	assert_false(parse_duration("soon", &ns, &err));
	assert_string_equal(format_size(4 * MIB).text, "4M");
	assert_string_equal(format_size(3250586).text, "3.1M");
	assert_string_equal(format_size(1000).text, "1000B");
	assert_string_equal(format_size(UNKNOWN).text, "unknown");
	assert_string_equal(format_duration(41000).text, "41 us");
	assert_string_equal(format_duration(1940 * NS_PER_MS).text, "1.9 s");
}

static void outside_text_stays_text(void **state)
{
	json_t *json = json_text("a\xff\xc3\xa9");
	char out[64];

	(void)state;
	assert_string_equal(text_plain(out, sizeof(out), "caf\xc3\xa9\033[2J\n"),
			    "caf\xc3\xa9\\x1b[2J\\x0a");
	assert_string_equal(text_plain(out, sizeof(out), "\xc2\x9b\xc0\xaf\xe2"),
			    "\\xc2\\x9b\\xc0\\xaf\\xe2");
	assert_string_equal(text_plain(out, 6, "ab\033"), "ab");
	assert_string_equal(json_string_value(json), "a\xef\xbf\xbd\xc3\xa9");
	json_decref(json);
}

static void cpu_lists(void **state)
{
	static const char *const bad[] = { "3-1", "1-", "a", "1;2", "8192", "-1" };
	struct error err;
	struct cpus cpus;
	char *text;

	(void)state;
	assert_true(cpus_parse("65,0, 2-3,62-64,8191", &cpus, &err));
	assert_int_equal(cpus_count(&cpus), 8);
	text = cpus_format(&cpus);
	assert_string_equal(text, "0,2-3,62-65,8191");
	free(text);
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_false(cpus_parse(bad[i], &cpus, &err));
}

static bool is_before(void *limit, void *value)
{
	return (char *)value < (char *)limit;
}

static void a_map_agrees_with_an_array(void **state)
{
	static char values[300];
	void *expected[COUNT_OF(values)] = { NULL };
	struct map map = { 0 };
	unsigned seed = 7;
	size_t kept = 0;

	(void)state;
	for (int step = 0; step < 100000; step++) {
		size_t key = (size_t)rand_r(&seed) % COUNT_OF(values);
		void *value = rand_r(&seed) % 2 ? &values[key] : NULL;

		assert_ptr_equal(map_get(&map, key << 12), expected[key]);
		assert_ptr_equal(value ? map_put(&map, key << 12, value)
				       : map_remove(&map, key << 12),
				 expected[key]);
		expected[key] = value;
	}
	map_retain(&map, is_before, &values[100]);
	for (size_t key = 0; key < COUNT_OF(values); key++) {
		assert_ptr_equal(map_get(&map, key << 12), key < 100 ? expected[key] : NULL);
		kept += key < 100 && expected[key];
	}
	assert_int_equal(map.count, kept);
	map_free(&map, NULL);
}

static void a_queue_keeps_its_order_as_it_grows(void **state)
{
	struct queue queue = QUEUE_OF(int);
	int pushed = 0, popped = 0;

	(void)state;
	for (; pushed < 1000; pushed++) {
		queue_push(&queue, &pushed);
		if (pushed % 3)
			continue;
		assert_int_equal(*(int *)queue_oldest(&queue), popped++);
		queue_pop(&queue);
	}
	for (size_t i = 0; i < queue.count; i++)
		assert_int_equal(*(int *)queue_at(&queue, i), popped + (int)i);
	queue_free(&queue);
}

static void rates_are_read_as_people_type_them(void **state)
{
	static const struct {
		const char *text;
		uint64_t hz; /* 0 if it is refused */
	} cases[] = { { "99", 99 },
		      { "999Hz", 999 },
		      { "999 hz", 999 },
		      { "1k", 1000 },
		      { "2.5kHz", 2500 },
		      { "0x10", 16 },
		      { "max", HIGHEST_FREQUENCY },
		      { "", 0 },
		      { "0", 0 },
		      { "0k", 0 },
		      { "-1", 0 },
		      { "1.5", 0 },
		      { "1ms", 0 },
		      { "Hz", 0 },
		      { "3000000k", 0 } };
	struct error err;
	uint64_t hz;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_int_equal(parse_frequency(cases[i].text, &hz, &err) ? hz : UNKNOWN,
				 cases[i].hz ? cases[i].hz : UNKNOWN);
}

static int readings_left;

/* Is one second ahead. All readings but the second are followed by a delay of 20 ms. */
static uint64_t read_with_delays(const void *context)
{
	uint64_t now_ns = clock_monotonic_ns() + NS_PER_S;

	(void)context;
	if (--readings_left)
		usleep(20000);
	return now_ns;
}

static uint64_t read_nothing(const void *context)
{
	(void)context;
	return UNKNOWN;
}

static void a_delay_does_not_shift_the_offset_between_clocks(void **state)
{
	(void)state;
	readings_left = 2;
	assert_in_range(clock_offset_of(read_with_delays, NULL), NS_PER_S - 5 * NS_PER_MS,
			NS_PER_S + 5 * NS_PER_MS);
	assert_int_equal(clock_offset_of(read_nothing, NULL), UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_delay_does_not_shift_the_offset_between_clocks),
		cmocka_unit_test(sizes_are_read_as_people_type_them),
		cmocka_unit_test(times_and_figures),
		cmocka_unit_test(rates_are_read_as_people_type_them),
		cmocka_unit_test(outside_text_stays_text),
		cmocka_unit_test(cpu_lists),
		cmocka_unit_test(a_map_agrees_with_an_array),
		cmocka_unit_test(a_queue_keeps_its_order_as_it_grows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
