/* Opening several snapshots as one. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/records.h"
#include "base/streams.h"
#include "base/text.h"
#include "store/load.h"
#include "store/merge.h"
#include "support/scratch_ring.h"
#include "support/specimen.h"
#include "support/unit.h"

enum {
	STREAM_BYTES = 4000,
	BUFFERS = 3,
};

static void test_each_byte_is_there_once(void **state)
{
	(void)state;
	for (uint64_t round = 1, seed = 1; round <= 300; round++) {
		bool saved[BUFFERS][2 * STREAM_BYTES] = { 0 };
		struct merger *merger = merger_new();
		struct snapshot *merged;
		uint64_t distinct = 0;
		struct error err;

		for (uint64_t i = 1, count = 2 + draw(&seed, 8); i <= count; i++) {
			struct snapshot *snapshot = specimen(i, BUFFERS);
			uint32_t idx = (uint32_t)draw(&seed, BUFFERS);
			uint64_t from = draw(&seed, STREAM_BYTES), size = draw(&seed, STREAM_BYTES);

			specimen_add_trace(snapshot, idx, from, size)->restart = true;
			for (uint64_t at = from; at < from + size; saved[idx][at++] = true)
				distinct += !saved[idx][at];
			assert_true(merger_add(merger, snapshot, &err));
		}
		merged = merger_finish(merger);
		assert_int_equal(assert_trace_is_true(merged), distinct);
		assert_int_equal(summary_trace_bytes(&merged->summary), distinct);
		for (size_t i = 1; i < merged->chunk_count; i++)
			if (chunks_share_stream(&merged->chunks[i - 1], &merged->chunks[i]))
				assert_true(chunk_end(&merged->chunks[i - 1]) <=
					    merged->chunks[i].stream_offset);
		snapshot_free(merged);
	}
}

static struct snapshot *merge_two(struct snapshot *a, struct snapshot *b, struct error *err)
{
	struct merger *merger = merger_new();
	bool merged = merger_add(merger, a, err) && merger_add(merger, b, err);
	struct snapshot *snapshot = merger_finish(merger);

	if (merged)
		return snapshot;
	snapshot_free(snapshot);
	return NULL;
}

/* The times of the state's records, in whole seconds. */
static const char *state_times(const struct snapshot *snapshot)
{
	struct record_reader reader = { .from = &snapshot->state };
	static char text[64];
	struct record record;
	struct sample_id sample_id;
	struct error err;

	text[0] = '\0';
	while (record_reader_next(&reader, &record, &err) &&
	       record_sample_id(&record, SAMPLE_ID_FIELDS, &sample_id))
		text_append(text, sizeof(text), "%u", (unsigned)(sample_id.time / NS_PER_S));
	assert_true(record_reader_end(&reader));
	return text;
}

static void test_lead_in_joins_and_a_true_restart_stays(void **state)
{
	struct snapshot *a = specimen(1, 2), *b = specimen(2, 2), *merged;
	struct error err;

	(void)state;
	specimen_add_trace(a, 0, 0, 100);
	specimen_add_trace(a, 1, 0, 100);
	specimen_add_trace(b, 0, 80, 100)->repeated = 20;
	specimen_add_trace(b, 1, 100, 100);
	b->chunks[0].restart = b->chunks[1].restart = true;
	a->summary.buffers[1].lost = tally_of(5, CERTAINTY_EXACT);
	b->summary.buffers[1].lost = tally_of(0, CERTAINTY_UNKNOWN);
	merged = merge_two(a, b, &err);
	assert_true(chunk_continues(&merged->chunks[0], &merged->chunks[1]));
	assert_false(chunk_continues(&merged->chunks[2], &merged->chunks[3]));
	assert_int_equal(merged->summary.buffers[0].repeated_bytes, 0);
	assert_int_equal(merged->summary.buffers[1].lost.value, 5);
	assert_int_equal(merged->summary.buffers[1].lost.certainty, CERTAINTY_AT_LEAST);
	assert_int_equal(merged->event_count, 1);
	assert_int_equal(merged->events[0].id_count, 2);
	assert_string_equal(state_times(merged), "012");
	snapshot_free(merged);
}

static struct snapshot *of_another_run(uint64_t number)
{
	struct snapshot *snapshot = specimen(number, 1);

	snapshot->summary.recording[2] = 'f';
	specimen_add_trace(snapshot, 0, 0, 100);
	return snapshot;
}

static void test_a_later_run_is_merged_if_it_can_be(void **state)
{
	struct snapshot *other, *merged;
	struct error err;

	(void)state;
	merged = merge_two(specimen_next(1, 100), of_another_run(5), &err);
	assert_int_equal(assert_trace_is_true(merged), 200);
	assert_string_equal(state_times(merged), "0115");
	snapshot_free(merged);

	other = of_another_run(5);
	other->summary.boot[0] = 'b';
	assert_null(merge_two(specimen_next(1, 100), other, &err));
	assert_has(err.cause, "00112233aabbccdd and 00f12233aabbccdd cannot be merged");
	assert_has(err.remedy, "--recording");
	other = of_another_run(5);
	other->summary.buffers[0].cpu = 7;
	assert_null(merge_two(specimen_next(1, 100), other, &err));
	merged = specimen_next(1, 100);
	other = of_another_run(5);
	specimen_add_object(merged, 1, 0, 1)->build_id = (struct build_id){ 2, { 1, 1 } };
	specimen_add_object(other, 1, 0, 1)->build_id = (struct build_id){ 2, { 2, 2 } };
	assert_null(merge_two(merged, other, &err));
	assert_has(err.cause, "/opt/program-1 changed between them");
	assert_null(merge_two(specimen_next(1, 100), of_another_run(1), &err));
	assert_has(err.cause, "at the same time");
}

static void count_warning(void *count, const char *text)
{
	assert_has(text, "00000002.data.zst");
	++*(int *)count;
}

static void test_duplicates_and_bad_files_are_skipped(void **state)
{
	const char *paths[] = { RING "/00000003.data.zst", RING };
	struct ring *ring = scratch_open(GIB, 0);
	int warnings = 0;
	struct load_options options = { .warn = count_warning, .context = &warnings };
	struct snapshot *merged;
	struct error err;

	(void)state;
	for (uint64_t i = 1; i <= 3; i++) {
		struct snapshot *snapshot = specimen_next(i, 100);

		snapshot->summary.buffers[0].flags.truncated = 1;
		scratch_save(ring, snapshot);
	}
	put_file(RING "/00000002.data.zst", "rubbish", 7);
	merged = load_paths(paths, 2, &options, &err);
	assert_int_equal(warnings, 1);
	assert_int_equal(assert_trace_is_true(merged), 200);
	assert_int_equal(merged->summary.buffers[0].flags.truncated, 2);
	assert_int_equal(merged->summary.buffers[0].lost.value, 100);
	snapshot_free(merged);

	scratch_save(ring, of_another_run(4));
	options.recording = "00";
	assert_null(load_paths(paths + 1, 1, &options, &err));
	assert_true(err.usage);
	options.recording = "00f";
	merged = load_paths(paths + 1, 1, &options, &err);
	assert_int_equal(merged->summary.id, 4);
	snapshot_free(merged);
	ring_close(ring);
}

static void test_more_files_than_descriptors(void **state)
{
	struct ring *ring = scratch_open(GIB, 0);
	struct rlimit usual, few;
	struct snapshot *merged;
	struct error err;
	uint8_t byte;

	(void)state;
	for (uint64_t i = 1; i <= 100; i++)
		scratch_save(ring, specimen_next(i, 100));
	ring_close(ring);
	getrlimit(RLIMIT_NOFILE, &usual);
	few = (struct rlimit){ 40, usual.rlim_max };
	setrlimit(RLIMIT_NOFILE, &few);
	merged = scratch_load(1, 100);
	scratch_remove(1); /* the oldest are held open, and so outlast their eviction */
	assert_int_equal(assert_trace_is_true(merged), 100 * 100);
	scratch_remove(50);
	assert_false(extent_read(&merged->chunks[49].bytes, 0, &byte, 1, &err));
	assert_has(err.cause, "00000050.data.zst was removed");
	setrlimit(RLIMIT_NOFILE, &usual);
	snapshot_free(merged);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_byte_is_there_once),
		cmocka_unit_test(test_lead_in_joins_and_a_true_restart_stays),
		cmocka_unit_test(test_a_later_run_is_merged_if_it_can_be),
		ring_test(test_duplicates_and_bad_files_are_skipped),
		ring_test(test_more_files_than_descriptors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
