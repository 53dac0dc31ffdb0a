/* Compares the packed series with a plain array. */
#include <stdlib.h>

#include "base/numbers.h"
#include "decode/machine/series.h"
#include "support/specimen.h"
#include "support/unit.h"

enum {
	MAX_ENTRIES = 3000
};

static int compare_entries(const void *left, const void *right)
{
	const struct series_entry *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return compare_u64(a->time_ns, b->time_ns);
	/* Values grow in the order of adding, which decides the last ties. */
	return a->value % 4 != b->value % 4 ? compare_u64(a->value % 4, b->value % 4)
					    : compare_u64(a->value, b->value);
}

static void check_lookup(const struct series *series, const struct series_entry *plain,
			 uint64_t time)
{
	struct series_entry before = { 0, UNKNOWN };
	struct series_reader next = series_read_after(series, time, &before);
	size_t place = 0;

	while (place < series->count && plain[place].time_ns <= time)
		place++;
	assert_int_equal(before.value, place ? plain[place - 1].value : UNKNOWN);
	assert_int_equal(next.ended, place == series->count);
	if (!next.ended)
		assert_int_equal(next.entry.value, plain[place].value);
}

static void entries_in_any_order_come_back_by_time(void **state)
{
	static struct series_entry plain[MAX_ENTRIES];
	uint64_t seed = 1;

	(void)state;
	for (unsigned round = 0; round < 60; round++) {
		size_t count = round < 3 ? round : draw(&seed, MAX_ENTRIES),
		       run = 1 + draw(&seed, 1U << round % 12);
		struct series_sorter sorter = { 0 };
		struct series_reader reader;
		struct series series;
		uint64_t time = 0;

		for (size_t i = 0; i < count; i++) {
			time = (draw(&seed, run) ? time : 0) + (draw(&seed, 3) << draw(&seed, 64));
			plain[i] = (struct series_entry){ time,
							  i << (2 + round % 50) | draw(&seed, 4) };
			series_sorter_add(&sorter, plain[i]);
		}
		series = series_sorter_finish(&sorter);
		qsort(plain, count, sizeof(*plain), compare_entries);
		assert_int_equal(series.count, count);
		reader = series_read(&series);
		for (size_t i = 0; i < count; i++, series_advance(&reader))
			assert_memory_equal(&reader.entry, &plain[i], sizeof(*plain));
		assert_true(reader.ended);
		check_lookup(&series, plain, UNKNOWN);
		for (size_t i = 0; i < count; i += 1 + draw(&seed, 40))
			check_lookup(&series, plain, plain[i].time_ns - draw(&seed, 2));
		series_free(&series);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(entries_in_any_order_come_back_by_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
