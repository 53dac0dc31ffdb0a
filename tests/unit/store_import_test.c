/* Reading perf.data in its rarer forms, and the rules by which it is written. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/records.h"
#include "store/perfdata/perf_format.h"
#include "store/perfdata/perf_import.h"
#include "support/perf_forms.h"
#include "support/specimen.h"
#include "support/unit.h"

static const uint64_t plain_info[10] = { 8 };

#define BTS_RECORD_SIZE UINT64_C(24)

/* NULL, with a cause and a remedy, if it is refused. */
static struct snapshot *import(const void *bytes, size_t size, struct import_report *report)
{
	struct extent file = extent_of(bytes, size);
	struct error err;
	struct snapshot *snapshot = perf_import(&file, NULL, 0, report, &err);

	assert_true(snapshot || (err.cause[0] && err.remedy[0]));
	extent_release(&file);
	return snapshot;
}

static struct snapshot *import_form(struct form *form, struct import_report *report)
{
	struct snapshot *snapshot = import(form->out.data, form->out.size, report);

	assert_non_null(snapshot);
	assert_string_equal(report->warning, "");
	bytes_free(&form->out);
	return snapshot;
}

static void check_samples(const struct snapshot *snapshot)
{
	struct record_reader reader = { .from = &snapshot->chunks[0].bytes };
	struct record record;
	struct sample sample;
	struct error err;
	uint64_t count = 0;

	for (; record_reader_next(&reader, &record, &err); count++) {
		assert_true(record_read_sample(&record, &snapshot->events[0].attr.attr, &sample));
		assert_int_equal(sample.sample_id.time, NS_PER_S + count * NS_PER_MS);
		assert_int_equal(sample.sample_id.pid, SPECIMEN_PID);
		assert_int_equal(sample.sample_id.cpu, 3);
		assert_memory_equal(sample.raw, "twelve bytes", 12);
		assert_memory_equal(sample.stack, "a stack, 16 long", 16);
	}
	assert_true(record_reader_end(&reader));
	assert_int_equal(count, FORM_SAMPLES);
}

static void test_every_form_gives_the_same(void **state)
{
	static const uint32_t compressions[] = { 0, RECORD_COMPRESSED, RECORD_COMPRESSED2 };
	struct form plain = { 0 };
	struct import_report report;
	struct snapshot *expected;

	(void)state;
	form_sampled(&plain);
	expected = import_form(&plain, &report);
	for (unsigned i = 0; i < 8 * COUNT_OF(compressions); i++) {
		struct form form = { i & 1, i & 2, i & 4, compressions[i / 8], { 0 } };
		struct snapshot *snapshot;

		form_sampled(&form);
		snapshot = import_form(&form, &report);
		check_samples(snapshot);
		assert_extents_equal(&snapshot->state, &expected->state);
		assert_memory_equal(snapshot->events[0].attr.words, expected->events[0].attr.words,
				    sizeof(union event_attr));
		assert_string_equal(snapshot->machine.hostname, "elsewhere");
		assert_string_equal(snapshot->summary.source, "cpu-clock");
		snapshot_free(snapshot);
	}
	snapshot_free(expected);
}

static void test_truncation_anywhere_is_detected(void **state)
{
	struct form form = { 0 };
	uint64_t saved = 0;

	(void)state;
	form_sampled(&form);
	for (size_t size = 0; size < form.out.size; size++) {
		struct import_report report;
		struct snapshot *snapshot = import(form.out.data, size, &report);

		if (!snapshot) {
			assert_int_equal(saved, 0);
			continue;
		}
		assert_has(report.warning, "truncated");
		assert_true(summary_trace_bytes(&snapshot->summary) >= saved);
		saved = summary_trace_bytes(&snapshot->summary);
		snapshot_free(snapshot);
	}
	assert_true(saved > 0);
	bytes_free(&form.out);
}

static void test_sizes_are_validated(void **state)
{
	struct form form = { 0 };
	struct import_report report;

	(void)state;
	form_sampled(&form);
	/* The size of an attribute, of their list, and of the first one's IDs. */
	for (const size_t *at = (size_t[]){ 16, 32, 240, 0 }; *at; at++) {
		form.out.data[*at + 5] = 1;
		assert_null(import(form.out.data, form.out.size, &report));
		form.out.data[*at + 5] = 0;
	}
	bytes_free(&form.out);
}

struct perf_run {
	uint32_t format;
	uint64_t buffer;
	uint64_t lap; /* BTS leaves the odd end of its buffer unused */
	uint64_t max;
	uint64_t written;
	uint64_t repeated;
	size_t restarts;
	struct bytes fresh;
};

/* What `perf record -S` saves once the hardware has written ADVANCE more bytes. */
static void perf_snapshot(struct form *form, struct perf_run *run, uint64_t advance)
{
	bool wrapped = (run->written += advance) >= run->lap;
	uint64_t size = min_u64(wrapped ? run->lap : advance, run->max);
	uint64_t head = run->written % run->lap + (wrapped ? run->buffer : 0);
	uint64_t fresh = min_u64(size, advance);
	struct extent trace = stream_bytes(0, run->written - size, size);

	form_add_trace(form, head - size, &trace);
	run->restarts += !run->fresh.size || advance > size;
	run->repeated += size - fresh;
	bytes_add(&run->fresh, extent_memory(&trace) + size - fresh, fresh);
	extent_release(&trace);
}

static void check_run(const struct snapshot *snapshot, const struct perf_run *run)
{
	size_t restarts = 0, at = 0;

	for (size_t i = 0; i < snapshot->chunk_count; i++) {
		struct bytes bytes = bytes_of_extent(&snapshot->chunks[i].bytes);

		while (!bytes.data[bytes.size - 1]) /* perf's padding, before a gap */
			bytes.size--;
		assert_true(at + bytes.size <= run->fresh.size);
		assert_memory_equal(bytes.data, run->fresh.data + at, bytes.size);
		at += bytes.size;
		restarts += snapshot->chunks[i].restart;
		bytes_free(&bytes);
	}
	assert_int_equal(at, run->fresh.size);
	assert_int_equal(restarts, run->restarts);
}

static void test_perf_snapshots_lose_their_repeats(void **state)
{
	(void)state;
	for (uint64_t round = 0, seed = 1; round < 600; round++) {
		bool bts = round % 3 == 0;
		uint64_t step = bts ? BTS_RECORD_SIZE : 1, buffer = 4096 << draw(&seed, 2);
		struct perf_run run = { .format = bts ? TRACE_INTEL_BTS : TRACE_INTEL_PT };
		struct form form = { .big_endian = round % 5 == 0 };
		struct import_report report;
		struct snapshot *snapshot;

		run.buffer = buffer;
		run.lap = buffer - buffer % step;
		run.max = round % 2 ? run.lap : 24 * (20 + draw(&seed, 140));
		form_traced(&form, run.format, plain_info, COUNT_OF(plain_info));
		for (int i = 0; i < 8; i++) {
			uint64_t advance = step * (1 + draw(&seed, run.lap / step * 5 / 4));

			/* Offsets cannot reveal whole laps or adjacent snapshots. */
			if (advance >= run.lap && (advance + 8) % run.lap < 40)
				continue;
			if (advance % run.lap == run.max)
				continue;
			perf_snapshot(&form, &run, advance);
		}
		snapshot = import_form(&form, &report);
		check_run(snapshot, &run);
		assert_int_equal(report.repeated_bytes, run.repeated);
		snapshot_free(snapshot);
		bytes_free(&run.fresh);
	}
}

static void test_a_loop_in_a_full_trace_is_not_dropped_as_a_repeat(void **state)
{
	struct extent lap = stream_bytes(0, 0, 4096);
	struct import_report report;
	struct form form = { 0 };
	struct snapshot *snapshot;

	(void)state;
	form_traced(&form, TRACE_INTEL_PT, plain_info, COUNT_OF(plain_info));
	for (uint64_t i = 0; i < 3; i++)
		form_add_trace(&form, i * lap.size, &lap);
	snapshot = import_form(&form, &report);
	assert_int_equal(summary_trace_bytes(&snapshot->summary), 3 * lap.size);
	assert_int_equal(snapshot->summary.mode, MODE_FULL);
	assert_int_equal(snapshot->summary.buffers[0].lost.certainty, CERTAINTY_EXACT);
	snapshot_free(snapshot);
	extent_release(&lap);
}

/* Frees SNAPSHOT, and returns what its perf.data says. */
static struct snapshot *through_perf_data(struct snapshot *snapshot)
{
	struct form form = { .out = specimen_as_perf_data(snapshot) };
	struct import_report report;

	snapshot_free(snapshot);
	return import_form(&form, &report);
}

static void test_pt_is_one_record_for_each_unbroken_run(void **state)
{
	struct snapshot *snapshot = specimen(1, 1);

	(void)state;
	specimen_add_trace(snapshot, 0, 0, 101);
	specimen_add_trace(snapshot, 0, 101, 99);
	specimen_add_trace(snapshot, 0, 200, 80)->restart = true;
	specimen_add_trace(snapshot, 0, 1000, 8);
	snapshot = through_perf_data(snapshot);
	assert_int_equal(snapshot->trace_info[8], 1);
	assert_int_equal(snapshot->chunk_count, 3);
	assert_int_equal(snapshot->chunks[0].bytes.size, 200);
	snapshot_free(snapshot);
}

static void test_bts_and_spe_are_written_as_old_perf_needs(void **state)
{
	struct snapshot *snapshot = specimen_next(1, 10 * BTS_RECORD_SIZE);
	struct bytes plain = specimen_as_perf_data(snapshot), bts;

	(void)state;
	snapshot->trace_format = TRACE_INTEL_BTS;
	snapshot->trace_info[5] = 1;
	bts = specimen_as_perf_data(snapshot);
	assert_int_equal(bts.size, plain.size + BTS_RECORD_SIZE);
	snapshot = through_perf_data(snapshot);
	assert_int_equal(snapshot->trace_info[5], 0);
	assert_int_equal(assert_trace_is_true(snapshot), 10 * BTS_RECORD_SIZE);

	snapshot->trace_format = TRACE_ARM_SPE;
	memcpy(snapshot->trace_info, (uint64_t[]){ 2, 4, 11, 1 }, 4 * sizeof(uint64_t));
	snapshot = through_perf_data(snapshot);
	assert_int_equal(snapshot->trace_info_count, 2);
	assert_int_equal(snapshot->trace_info[0], 11);
	snapshot_free(snapshot);
	bytes_free(&plain);
	bytes_free(&bts);
}

static void test_coresight_keeps_its_transactions_and_trace_ids(void **state)
{
	const uint64_t info[] = { 2, 8ULL << 32 | 2, 0, 0x40, 2, 2, 0, 0x14, 0x40, 3, 2, 0, 0x16 };
	struct extent trace = stream_bytes(3, 0, 160);
	struct import_report report;
	struct form form = { 0 };
	struct snapshot *snapshot;

	(void)state;
	form_traced(&form, TRACE_CS_ETM, info, COUNT_OF(info));
	form_add_trace_id(&form, 0x2a);
	form_add_aux(&form, 0, 64, AUX_FLAG_RAW | PERF_AUX_FLAG_TRUNCATED);
	form_add_aux(&form, 64, 96, AUX_FLAG_RAW);
	form_add_trace(&form, 0, &trace);
	snapshot = through_perf_data(through_perf_data(import_form(&form, &report)));
	assert_int_equal(snapshot->trace_info[0], 1);
	assert_int_equal(snapshot->trace_info[7], 0x14);
	assert_int_equal(snapshot->trace_info[12], 0x2a);
	assert_int_equal(snapshot->chunk_count, 2);
	assert_int_equal(assert_trace_is_true(snapshot), 160);
	assert_int_equal(snapshot->chunks[0].aux_flags, AUX_FLAG_RAW | PERF_AUX_FLAG_TRUNCATED);
	assert_int_equal(snapshot->chunks[1].stream_offset, 64);
	assert_int_equal(snapshot->summary.buffers[0].flags.truncated, 1);
	assert_int_equal(snapshot->summary.buffers[0].lost.certainty, CERTAINTY_UNKNOWN);
	snapshot_free(snapshot);
	extent_release(&trace);
}

static void test_many_records_go_to_disk_in_order(void **state)
{
	struct snapshot *snapshot = specimen(1, 2);
	uint64_t ends[2] = { 0 };
	size_t on_disk = 0;

	(void)state;
	specimen_add_switches(snapshot, 0, 0, 250000);
	specimen_add_switches(snapshot, 1, 0, 250000);
	snapshot = through_perf_data(snapshot);
	for (const struct chunk *chunk = snapshot->chunks;
	     chunk < snapshot->chunks + snapshot->chunk_count; chunk++) {
		struct snapshot *truth = specimen(1, 2);

		assert_int_equal(chunk->stream_offset, ends[chunk->idx]);
		assert_extents_equal(&chunk->bytes,
				     &specimen_add_switches(truth, chunk->idx,
							    chunk->stream_offset / 40,
							    chunk->bytes.size / 40)
					      ->bytes);
		ends[chunk->idx] += chunk->bytes.size;
		on_disk += !extent_memory(&chunk->bytes);
		snapshot_free(truth);
	}
	assert_int_equal(ends[0] + ends[1], 2 * 250000 * 40);
	assert_true(on_disk >= 2);
	snapshot_free(snapshot);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_form_gives_the_same),
		cmocka_unit_test(test_truncation_anywhere_is_detected),
		cmocka_unit_test(test_sizes_are_validated),
		cmocka_unit_test(test_perf_snapshots_lose_their_repeats),
		cmocka_unit_test(test_a_loop_in_a_full_trace_is_not_dropped_as_a_repeat),
		cmocka_unit_test(test_pt_is_one_record_for_each_unbroken_run),
		cmocka_unit_test(test_bts_and_spe_are_written_as_old_perf_needs),
		cmocka_unit_test(test_coresight_keeps_its_transactions_and_trace_ids),
		cmocka_unit_test(test_many_records_go_to_disk_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
