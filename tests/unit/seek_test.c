/* Tests finding a range of time, or an offset, in a long track of perf records. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "decode/events/events.h"
#include "decode/pipeline/packet_window.h"
#include "support/specimen.h"
#include "support/traces.h"
#include "support/unit.h"

enum {
	SAMPLES = 20000
};

/* Counts the bytes that are read through it. */
struct counting_origin {
	struct origin origin;
	struct bytes bytes;
	uint64_t read;
};

static bool read_counted(struct origin *origin, uint64_t offset, void *out, size_t size,
			 struct error *err)
{
	struct counting_origin *counting = (struct counting_origin *)origin;

	(void)err;
	memcpy(out, counting->bytes.data + offset, size);
	counting->read += size;
	return true;
}

static void destroy_counted(struct origin *origin)
{
	bytes_free(&((struct counting_origin *)origin)->bytes);
	free(origin);
}

/* Sample N has time N, but those from WRONG_FROM to WRONG_TO have WRONG_NS. */
static struct snapshot *samples_with(uint64_t wrong_from, uint64_t wrong_to, uint64_t wrong_ns)
{
	struct counting_origin *counting = must_alloc(1, sizeof(*counting));
	struct snapshot *snapshot = trace_snapshot(KIND_SAMPLES, "", 0);

	for (uint64_t i = 1; i <= SAMPLES; i++)
		trace_add_sample(&counting->bytes, i >= wrong_from && i < wrong_to ? wrong_ns : i);
	counting->origin.read = read_counted;
	counting->origin.destroy = destroy_counted;
	atomic_init(&counting->origin.references, 1);
	extent_release(&snapshot->chunks->bytes);
	snapshot->chunks->bytes =
		(struct extent){ .origin = &counting->origin, .size = counting->bytes.size };
	return snapshot;
}

static bool count_sample(void *count, const struct traced_event *event, struct error *err)
{
	(void)err;
	*(uint64_t *)count += event->kind == TRACED_SAMPLE && event->depth == 3;
	return true;
}

/* Returns the samples in the range, and sets *DECODED to the bytes that were decoded for them. */
static uint64_t count_range(const struct snapshot *snapshot, uint64_t from_ns, uint64_t to_ns,
			    uint64_t *decoded)
{
	struct progress progress = { 0 };
	struct walk_options options = { { -1, -1, -1, from_ns, to_ns }, .progress = &progress };
	struct error err;
	struct decoding *decoding = decoding_open(snapshot, NULL, &err);
	struct walk_result result;
	uint64_t count = 0;

	assert_true(events_walk(decoding, &options, count_sample, &count, &result, &err));
	assert_int_equal(progress.done, progress.total);
	assert_true(result.decoded.from_ns <= from_ns && result.decoded.to_ns >= to_ns);
	*decoded = progress.done;
	walk_result_free(&result);
	decoding_close(decoding);
	return count;
}

static void a_range_has_all_its_samples_and_little_else_is_decoded(void **state)
{
	struct snapshot *snapshot = samples_with(0, 0, 0);
	uint64_t seed = 1, decoded;

	(void)state;
	for (unsigned round = 0; round < 40; round++) {
		uint64_t from = 1 + draw(&seed, SAMPLES), to = from + draw(&seed, 500);

		assert_int_equal(count_range(snapshot, from, to, &decoded),
				 min_u64(to, SAMPLES) - from + 1);
		assert_true(decoded < snapshot->chunks->bytes.size / 5);
	}
	assert_int_equal(count_range(snapshot, 0, 10, &decoded), 10);
	assert_int_equal(count_range(snapshot, SAMPLES, UNKNOWN, &decoded), 1);
	assert_int_equal(count_range(snapshot, 2 * SAMPLES, 3 * SAMPLES, &decoded), 0);
	snapshot_free(snapshot);
}

/* The damage is in the middle of the track, where the first probe lands. */
static void damaged_timestamps_hide_no_samples(void **state)
{
	const uint64_t middle = SAMPLES / 2, wrong_times[] = { 1, 100 * SAMPLES };
	uint64_t decoded;

	(void)state;
	for (size_t i = 0; i < COUNT_OF(wrong_times); i++) {
		struct snapshot *snapshot = samples_with(middle - 200, middle + 20, wrong_times[i]);

		assert_int_equal(count_range(snapshot, 4001, 4100, &decoded), 100);
		assert_int_equal(count_range(snapshot, 16001, 16100, &decoded), 100);
		snapshot_free(snapshot);
	}
}

static void switch_records_are_read_at_any_distance(void **state)
{
	struct snapshot *snapshot = samples_with(0, 0, 0);
	uint64_t decoded;

	(void)state;
	snapshot->events->attr.attr.context_switch = 1;
	assert_int_equal(count_range(snapshot, 9001, 9100, &decoded), 100);
	assert_int_equal(decoded, snapshot->chunks->bytes.size);
	snapshot_free(snapshot);
}

static void the_last_packets_are_found_in_one_pass(void **state)
{
	struct snapshot *snapshot = samples_with(0, 0, 0);
	const struct extent *bytes = &snapshot->chunks->bytes;
	struct progress progress = { 0 };
	struct error err;
	struct decoding *decoding = decoding_open(snapshot, NULL, &err);
	struct packet_window *window = packet_window_read(
		decoding, &(struct packet_request){ .offset = UNKNOWN }, &progress, &err);

	(void)state;
	assert_true(window->at_end);
	for (size_t i = 0; i < window->count; i++)
		assert_int_equal(window->rows[i].time_ns, SAMPLES - window->count + 1 + i);
	assert_true(((struct counting_origin *)bytes->origin)->read < 3 * bytes->size);
	packet_window_free(window);
	decoding_close(decoding);
	snapshot_free(snapshot);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_range_has_all_its_samples_and_little_else_is_decoded),
		cmocka_unit_test(damaged_timestamps_hide_no_samples),
		cmocka_unit_test(switch_records_are_read_at_any_distance),
		cmocka_unit_test(the_last_packets_are_found_in_one_pass),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
