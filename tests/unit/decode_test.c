/* Tests segmenting, paging and cancelling, and trace that is truncated or damaged. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "arch/source.h"
#include "base/memory.h"
#include "base/text.h"
#include "decode/analysis/profile.h"
#include "decode/analysis/spans.h"
#include "decode/pipeline/packets.h"
#include "decode/pipeline/put.h"
#include "support/specimen.h"
#include "support/traces.h"
#include "support/unit.h"

static const struct walk_options everything = { .filter = { -1, -1, -1, 0, UNKNOWN } };

static void truncation_at_every_byte_keeps_the_whole_records(void **state)
{
	(void)state;
	for (enum trace_kind kind = 0; kind < TRACE_KINDS; kind++) {
		struct bytes trace = trace_example(kind);
		uint64_t count = 0;

		for (size_t size = 0; size <= trace.size; size++) {
			count = trace_decode_all(trace_snapshot(kind, trace.data, size));
			if (kind == KIND_SPE || kind == KIND_BTS)
				assert_int_equal(count,
						 size / (kind == KIND_SPE ? trace.size / 3 : 24));
		}
		if (kind == KIND_SAMPLES || kind == KIND_TASKS)
			assert_int_equal(count, 3);
		bytes_free(&trace);
	}
}

static void damage_does_no_harm(void **state)
{
	uint64_t seed = 1, survivors = 0;

	(void)state;
	for (unsigned round = 0; round < 600; round++) {
		struct bytes trace = trace_example(round % TRACE_KINDS);

		for (uint64_t hits = 1 + draw(&seed, 6); hits; hits--)
			trace.data[draw(&seed, trace.size)] = (uint8_t)draw(&seed, 256);
		survivors += trace_decode_all(
			trace_snapshot(round % TRACE_KINDS, trace.data, trace.size));
		bytes_free(&trace);
	}
	assert_true(survivors > 600);
}

/* Repeats the example often enough to make many segments. */
static struct snapshot *long_snapshot(enum trace_kind kind, size_t copies)
{
	struct bytes one = trace_example(kind), all = { 0 };
	struct snapshot *snapshot;

	for (size_t i = 0; i < copies; i++)
		bytes_add(&all, one.data, one.size);
	snapshot = trace_snapshot(kind, all.data, all.size);
	bytes_free(&one);
	bytes_free(&all);
	return snapshot;
}

struct paging {
	uint64_t count, next, first;
	enum packet_role first_role;
};

static void take_packet(void *context, const struct packet *packet)
{
	struct paging *paging = context;

	if (!paging->count++) {
		paging->first = packet->offset;
		paging->first_role = packet->role;
	} else {
		assert_int_equal(packet->offset, paging->next);
	}
	paging->next = packet->offset + packet->size;
}

static void check_pages(struct decoding *decoding)
{
	struct paging paging = { 0 };
	struct packet_sink sink = { .take = take_packet, .context = &paging };
	const struct track *track = decoding->tracks;
	struct packet_counts counts;
	uint64_t offset = 0, pages = 0, total = 0;
	struct error err;

	for (; offset < track->size; pages++)
		assert_true(packets_page(decoding, track, &offset, &sink, &err));
	assert_true(packets_count(decoding, &everything.filter, NULL, &counts, &err));
	for (size_t i = 0; i < counts.count; i++)
		total += counts.rows[i].count;
	free(counts.rows);
	assert_int_equal(paging.count, total);
	assert_int_equal(paging.next, track->size);
	assert_true(pages > 4);

	paging = (struct paging){ 0 };
	offset = track->size / 2 + 5; /* inside a packet */
	assert_true(packets_page(decoding, track, &offset, &sink, &err));
	assert_int_not_equal(paging.first_role, PACKET_PLAIN);
	assert_in_range(paging.first, track->size / 2 + 5, track->size / 2 + 200);
}

static void pages_hold_each_packet_once_and_start_at_sync_points(void **state)
{
	(void)state;
	for (enum trace_kind kind = 0; kind < TRACE_KINDS; kind++) {
		struct snapshot *snapshot = long_snapshot(kind, 2000);
		struct error err;
		struct decoding *decoding =
			kind == KIND_TASKS ? NULL : decoding_open(snapshot, NULL, &err);

		if (decoding)
			check_pages(decoding);
		else if (kind != KIND_TASKS)
			assert_has(err.cause, "built without");
		decoding_close(decoding);
		snapshot_free(snapshot);
	}
}

static void split(struct snapshot *snapshot, uint64_t at, uint64_t missing)
{
	struct chunk *second = ARRAY_ADD(snapshot->chunks, snapshot->chunk_count);
	struct chunk *first = second - 1;

	*second = *first;
	second->bytes = extent_slice(&first->bytes, at, UNKNOWN);
	second->stream_offset += at + missing;
	first->bytes.size = at;
}

static void a_record_may_span_chunks_that_adjoin(void **state)
{
	struct snapshot *snapshot = long_snapshot(KIND_BTS, 1000);
	struct decoding *decoding;
	struct profile *profile;
	struct error err;

	(void)state;
	split(snapshot, 1001, 0);
	split(snapshot, 24 * 3000 - 1001, 48);
	decoding = decoding_open(snapshot, NULL, &err);
	profile = profile_build(decoding, &everything, false, &err);
	assert_int_equal(profile->total.count, 6000);
	assert_int_equal(profile->result.gaps[GAP_BAD].count, 0);
	assert_int_equal(profile->result.gaps[GAP_MISSING].count, 1);
	assert_int_equal(profile->result.gaps[GAP_MISSING].bytes, 48);
	profile_free(profile);
	decoding_close(decoding);
	snapshot_free(snapshot);
}

static void cancel_halfway(struct progress *progress)
{
	progress->cancel = progress->done > progress->total / 2;
}

static void a_walk_shows_progress_and_can_be_cancelled(void **state)
{
	struct snapshot *snapshot = long_snapshot(KIND_SAMPLES, 5000);
	struct progress progress = { .tick = cancel_halfway };
	struct walk_options options = { everything.filter, .progress = &progress };
	struct error err;
	struct decoding *decoding = decoding_open(snapshot, NULL, &err);
	const struct call_node *root;
	struct profile *profile;

	(void)state;
	assert_null(profile_build(decoding, &options, false, &err));
	assert_int_equal(err.errnum, ECANCELED);
	assert_in_range(progress.done, progress.total / 2, progress.total * 2 / 3);

	progress = (struct progress){ 0 };
	profile = profile_build(decoding, &options, false, &err);
	assert_int_equal(progress.done, snapshot->chunks->bytes.size);
	root = profile->threads[0]->root;
	assert_string_equal(root->first_callee->function->name, "a");
	assert_int_equal(root->first_callee->first_callee->first_callee->self.count, 15000);
	profile_free(profile);
	decoding_close(decoding);
	snapshot_free(snapshot);
}

static const char *path_at(const struct machine_state *machine, int32_t tid, uint64_t time)
{
	struct validity validity = ALWAYS;
	const struct thread_record *thread = machine_thread(machine, tid, time, &validity);
	const struct region *region = machine_region(
		machine, machine_address_space(machine, thread->pid, time, &validity), 0x1800, time,
		&validity);

	assert_true(valid_at(&validity, time));
	return region ? region->image->path : "nothing";
}

static void add_mapping(struct bytes *out, uint32_t pid, uint64_t time, const char *path)
{
	trace_add_record(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
			 (struct sample_id){ .time = time },
			 (uint32_t[]){ pid, pid, 0x1000, 0, 0x1000, 0, 0, 0 }, 8, path);
}

static void add_fork(struct bytes *out, uint32_t pid, uint32_t tid, uint32_t parent, uint64_t time)
{
	trace_add_record(out, PERF_RECORD_FORK, 0, (struct sample_id){ .time = time },
			 (uint32_t[]){ pid, parent, tid, parent, (uint32_t)time, 0 }, 6, NULL);
}

static void each_process_has_its_own_code_at_each_moment(void **state)
{
	struct bytes records = { 0 };
	struct snapshot *snapshot;
	struct decoding *decoding;
	struct error err;

	(void)state;
	add_mapping(&records, 1, 0, "/first");
	add_fork(&records, 1, 3, 1, 5);
	add_fork(&records, 2, 2, 1, 10);
	add_mapping(&records, 1, 20, "/second");
	trace_add_record(&records, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
			 (struct sample_id){ .time = 30 }, (uint32_t[]){ 2, 2 }, 2, "other");
	add_fork(&records, 2, 2, 1, 40);
	snapshot = trace_snapshot(KIND_TASKS, records.data, records.size);
	decoding = decoding_open(snapshot, NULL, &err);
	assert_string_equal(path_at(&decoding->machine, 3, 19), "/first");
	assert_string_equal(path_at(&decoding->machine, 3, 20), "/second");
	assert_string_equal(path_at(&decoding->machine, 2, 25), "/first");
	assert_string_equal(path_at(&decoding->machine, 2, 35), "nothing");
	assert_string_equal(path_at(&decoding->machine, 2, 45), "/second");
	decoding_close(decoding);
	snapshot_free(snapshot);
	bytes_free(&records);
}

static void numbers_read_as_printf_writes_them(void **state)
{
	uint64_t seed = 1, power = 1;

	(void)state;
	for (unsigned round = 0; round < 20000; round++) {
		uint64_t value =
			round < 60 ? power + round % 3 - 1 : draw(&seed, UNKNOWN) >> round % 64;
		char ours[64 + PUT_SLACK], theirs[64];

		power = round % 3 == 2 ? 10 * power : power;
		if (round == 60)
			value = UINT64_MAX;
		*put_digits(put_text(put_hex(put_decimal(ours, "n=", value), " ", value), " "),
			    value, 8) = '\0';
		text_format(theirs, sizeof(theirs), "n=%" PRIu64 " 0x%" PRIx64 " %08" PRIx64, value,
			    value, value);
		assert_string_equal(ours, theirs);
	}
}

static void the_last_sync_point_is_found_at_any_distance(void **state)
{
	static uint8_t trace[13000];
	const size_t first = 100, second = 4200;

	(void)state;
	/* The packet before the second ends as a PSB does. */
	for (size_t i = 0; i < 16; i++)
		trace[first + i] = trace[second - 4 + i] = trace[second + i] = i % 2 ? 0x82 : 0x02;
	for (size_t limit = 0, at; limit < sizeof(trace) + 50; limit++) {
		assert_int_equal(intel_pt_source.last_sync(trace, sizeof(trace), limit, &at),
				 limit >= first);
		if (limit >= first)
			assert_int_equal(at, limit < second ? first : second);
	}
}

static bool count_outermost(void *count, const struct call_span *span, struct error *err)
{
	(void)err;
	*(unsigned *)count += span->function && span->level == 0;
	return true;
}

/* Two samples of one stack, HOLE_NS apart, with a record of type BETWEEN, or 0, in the middle. */
static unsigned calls_across(uint64_t hole_ns, bool has_switches, uint32_t between)
{
	struct sample_id sample_id = { TRACED_PID, TRACED_PID, 0, 0, 0 };
	const uint32_t lost[] = { 0, 0, 1, 0 };
	struct bytes trace = { 0 };
	struct snapshot *snapshot;
	struct decoding *decoding;
	struct walk_result result;
	unsigned count = 0;
	struct error err;

	trace_add_sample(&trace, 1);
	sample_id.time = hole_ns / 2;
	if (between)
		trace_add_record(&trace, between, PERF_RECORD_MISC_SWITCH_OUT, sample_id, lost,
				 between == PERF_RECORD_LOST ? COUNT_OF(lost) : 0, NULL);
	trace_add_sample(&trace, 1 + hole_ns);
	snapshot = trace_snapshot(KIND_SAMPLES, trace.data, trace.size);
	snapshot->events->attr.attr.context_switch = has_switches;
	decoding = decoding_open(snapshot, NULL, &err);
	assert_non_null(decoding);
	assert_true(spans_walk(decoding, &everything,
			       &(struct span_handlers){ count_outermost, .context = &count },
			       &result, &err));
	walk_result_free(&result);
	decoding_close(decoding);
	snapshot_free(snapshot);
	bytes_free(&trace);
	return count;
}

static void a_call_outlasts_a_short_hole_in_which_the_thread_never_slept(void **state)
{
	(void)state;
	assert_int_equal(calls_across(4 * NS_PER_MS, true, 0), 1);
	assert_int_equal(calls_across(4 * NS_PER_MS, true, PERF_RECORD_SWITCH), 2);
	assert_int_equal(calls_across(4 * NS_PER_MS, true, PERF_RECORD_LOST), 2);
	assert_int_equal(calls_across(4 * NS_PER_MS, false, 0), 2);
	assert_int_equal(calls_across(40 * NS_PER_MS, true, 0), 2);
}

static void kernel_pages_are_not_reported_as_missing_files(void **state)
{
	const uint32_t mapping[] = { TRACED_PID, TRACED_PID, 0, 0, 0x1000, 0, 0, 0 };
	struct bytes trace = trace_example(KIND_SAMPLES), records = { 0 };
	struct snapshot *snapshot = trace_snapshot(KIND_SAMPLES, trace.data, trace.size);
	struct decoding *decoding;
	struct profile *profile;
	struct error err;

	(void)state;
	trace_add_record(&records, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
			 (struct sample_id){ TRACED_PID, TRACED_PID, 0, 0, 0 }, mapping, 8,
			 "[uprobes]");
	extent_release(&snapshot->state);
	snapshot->state = extent_adopt(records.data, records.size);
	decoding = decoding_open(snapshot, NULL, &err);
	profile = profile_build(decoding, &everything, false, &err);
	assert_int_equal(profile->total.count, 3);
	for (size_t i = 0; i < profile->result.note_count; i++) {
		assert_null(strstr(profile->result.notes[i], "[uprobes]"));
		assert_null(strstr(profile->result.notes[i], "--symfs"));
	}
	profile_free(profile);
	decoding_close(decoding);
	snapshot_free(snapshot);
	bytes_free(&trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(truncation_at_every_byte_keeps_the_whole_records),
		cmocka_unit_test(damage_does_no_harm),
		cmocka_unit_test(pages_hold_each_packet_once_and_start_at_sync_points),
		cmocka_unit_test(a_record_may_span_chunks_that_adjoin),
		cmocka_unit_test(a_walk_shows_progress_and_can_be_cancelled),
		cmocka_unit_test(each_process_has_its_own_code_at_each_moment),
		cmocka_unit_test(a_call_outlasts_a_short_hole_in_which_the_thread_never_slept),
		cmocka_unit_test(kernel_pages_are_not_reported_as_missing_files),
		cmocka_unit_test(numbers_read_as_printf_writes_them),
		cmocka_unit_test(the_last_sync_point_is_found_at_any_distance),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
