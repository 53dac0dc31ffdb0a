/* What is particular to SPE and CoreSight when a snapshot is merged, exported or decoded. */
#include <stdlib.h>
#include <string.h>

#include "arch/cs_etm.h"
#include "base/memory.h"
#include "base/text.h"
#include "decode/events/events.h"
#include "decode/pipeline/packets.h"
#include "store/merge.h"
#include "store/perfdata/perf_import.h"
#include "support/specimen.h"
#include "support/traces.h"
#include "support/unit.h"

enum {
	ETM_PMU = 9,
	HEADER_WORDS = 3,
	UNIT_WORDS = 11,
	CONFIG_WORD = 3,
	ID_WORD = 4,
	TEXT_SIZE = 128,
};

static struct snapshot *merge_pair(struct snapshot *older, struct snapshot *newer)
{
	struct merger *merger = merger_new();
	struct error err;

	assert_true(merger_add(merger, older, &err) && merger_add(merger, newer, &err));
	return merger_finish(merger);
}

static void merged_ticks_from_before_the_newest_epoch_keep_their_time(void **state)
{
	struct time_conversion conversion = { .mult = 40,
					      .cycles = 1000,
					      .mask = (UINT64_C(1) << 56) - 1,
					      .has_zero = true,
					      .is_short = true };
	struct snapshot *older = specimen(1, 1), *newer = specimen(2, 1), *merged;

	(void)state;
	older->conversion = newer->conversion = conversion;
	newer->conversion.cycles = 9000;
	merged = merge_pair(older, newer);
	assert_int_equal(ticks_to_ns(&merged->conversion, 2000), 80000);
	assert_int_equal(ticks_to_ns(&merged->conversion, 10000), 400000);
	snapshot_free(merged);
}

/* ---- CoreSight ---- */

static uint64_t *unit_of(const struct snapshot *snapshot, size_t index)
{
	return snapshot->trace_info + HEADER_WORDS + index * UNIT_WORDS;
}

/* Describes CPUs 0 to COUNT - 1. Their trace IDs run out after 111, as the kernel's do. */
static void describe_units(struct snapshot *snapshot, size_t count)
{
	free(snapshot->trace_info);
	snapshot->trace_format = TRACE_CS_ETM;
	snapshot->trace_info_count = HEADER_WORDS + count * UNIT_WORDS;
	snapshot->trace_info = must_alloc(snapshot->trace_info_count, sizeof(uint64_t));
	snapshot->trace_info[0] = 1;
	snapshot->trace_info[1] = (uint64_t)ETM_PMU << 32 | count;
	snapshot->events[0].attr.attr.type = ETM_PMU;
	for (size_t cpu = 0; cpu < count; cpu++) {
		const uint64_t unit[UNIT_WORDS] = { ETM_MAGIC_V4,
						    cpu,
						    8,
						    0x840,
						    cpu < ETM_LAST_TRACE_ID ? cpu + 1 : 1,
						    0x28000ea1,
						    0x4100f440,
						    0x488,
						    0,
						    0xcc,
						    1 };

		memcpy(unit_of(snapshot, cpu), unit, sizeof(unit));
	}
}

static struct snapshot *etm_specimen(uint64_t number, size_t cpus)
{
	struct snapshot *snapshot = specimen(number, 1);

	describe_units(snapshot, cpus);
	return snapshot;
}

static void add_etm_trace(struct snapshot *snapshot, int32_t cpu, uint32_t flags)
{
	struct chunk *chunk = specimen_add_trace(snapshot, 0, 64 * snapshot->chunk_count, 64);

	chunk->cpu = cpu;
	chunk->tid = cpu < 0 ? SPECIMEN_PID : -1;
	chunk->aux_flags = flags;
}

static void add_hw_id(struct snapshot *snapshot, int32_t cpu, uint32_t sink, uint8_t id)
{
	const uint32_t hw_id[] = { sink << 8 | id, 1 << 24 };
	struct bytes records = bytes_of_extent(&snapshot->state);

	trace_add_record(&records, RECORD_HW_ID, 0, (struct sample_id){ .cpu = cpu }, hw_id, 2,
			 NULL);
	extent_release(&snapshot->state);
	snapshot->state = extent_adopt(records.data, records.size);
}

/* Frees SNAPSHOT, and returns what its perf.data says. */
static struct snapshot *exported(struct snapshot *snapshot)
{
	struct bytes bytes = specimen_as_perf_data(snapshot);
	struct extent file = extent_adopt(bytes.data, bytes.size);
	struct import_report report = { 0 };
	struct error err;

	snapshot_free(snapshot);
	snapshot = perf_import(&file, NULL, 0, &report, &err);
	extent_release(&file);
	assert_non_null(snapshot);
	return snapshot;
}

/* EXPECTED has "CPU:ID" for each unit. Frees SNAPSHOT. */
static void assert_units(struct snapshot *snapshot, const char *expected)
{
	size_t count = (uint32_t)snapshot->trace_info[1];
	char text[TEXT_SIZE] = "";

	assert_int_equal(snapshot->trace_info_count, HEADER_WORDS + count * UNIT_WORDS);
	for (size_t i = 0; i < count; i++)
		text_append(text, sizeof(text), "%s%d:%d", i ? " " : "",
			    (int)unit_of(snapshot, i)[1], (int)unit_of(snapshot, i)[ID_WORD]);
	snapshot_free(snapshot);
	assert_string_equal(text, expected);
}

static void an_export_repeats_no_trace_id_that_it_can_avoid(void **state)
{
	struct snapshot *snapshot = etm_specimen(1, 128);

	(void)state;
	add_etm_trace(snapshot, 0, AUX_FLAG_RAW);
	add_etm_trace(snapshot, 120, AUX_FLAG_RAW);
	assert_units(exported(snapshot), "0:1 120:2");

	/* Any CPU of a sink may have written to the buffer of another. */
	snapshot = etm_specimen(1, 128);
	add_etm_trace(snapshot, 0, 0);
	add_hw_id(snapshot, 0, 7, 16);
	add_hw_id(snapshot, 120, 7, 3);
	assert_units(exported(snapshot), "0:16 120:3");

	snapshot = etm_specimen(1, 3);
	add_etm_trace(snapshot, 1, 0);
	assert_units(exported(snapshot), "0:1 1:2 2:3");
}

static void the_raw_trace_of_a_thread_is_exported_with_one_unit(void **state)
{
	struct snapshot *snapshot = etm_specimen(1, 3);

	(void)state;
	add_etm_trace(snapshot, -1, AUX_FLAG_RAW);
	assert_units(exported(snapshot), "0:1");
}

static void a_merge_keeps_the_unit_of_a_cpu_that_went_offline(void **state)
{
	(void)state;
	assert_units(merge_pair(etm_specimen(1, 3), etm_specimen(2, 2)), "0:1 1:2 2:3");
}

static void an_export_has_the_timestamp_bit_that_perf_tests(void **state)
{
	(void)state;
	for (uint64_t timed = 0; timed < 2; timed++) {
		struct snapshot *snapshot = etm_specimen(1, 1);

		snapshot->events[0].attr.attr.config = timed << 4;
		unit_of(snapshot, 0)[CONFIG_WORD] = timed << 11;
		snapshot = exported(snapshot);
		assert_int_equal(snapshot->events[0].attr.attr.config, timed << 4 | timed << 28);
		snapshot_free(snapshot);
	}
}

static void an_export_is_cut_only_where_each_buffer_was(void **state)
{
	(void)state;
	for (int per_thread = 0; per_thread < 2; per_thread++) {
		struct snapshot *snapshot = specimen(1, 2);

		describe_units(snapshot, 2);
		for (uint32_t idx = 0; idx < 2; idx++) {
			struct chunk *chunk = specimen_add_trace(snapshot, idx, 0, idx ? 64 : 128);
			struct event_id *id = &snapshot->events[0].ids[idx];

			chunk->aux_flags = AUX_FLAG_RAW;
			chunk->cpu = id->cpu = per_thread ? -1 : (int32_t)idx;
			chunk->tid = id->tid = per_thread ? SPECIMEN_PID + (int32_t)idx : -1;
		}
		snapshot = exported(snapshot);
		assert_int_equal(snapshot->chunk_count, 2);
		snapshot_free(snapshot);
	}
}

static void note_cpu(void *cpu, const struct packet *packet)
{
	if (packet->cpu >= 0)
		*(int32_t *)cpu = packet->cpu;
}

static void a_trace_id_names_a_cpu_of_the_same_sink(void **state)
{
	/* One frame from ID 5, which holds an A-sync. */
	static const uint8_t frame[ETM_FRAME_SIZE] = { 5 << 1 | 1, [12] = 0x80, 0x70, 0x70 };
	struct packet_sink sink = { .take = note_cpu, .context = &(int32_t){ -1 } };
	struct decoding *decoding;
	struct snapshot *snapshot;
	uint64_t offset = 0;
	struct error err;

	(void)state;
#ifndef HAVE_OPENCSD
	skip_because("this build has no OpenCSD");
#endif
	snapshot = trace_snapshot(KIND_ETM, frame, sizeof(frame));
	describe_units(snapshot, 3);
	snapshot->chunks->aux_flags = 0;
	snapshot->chunks->cpu = 1;
	add_hw_id(snapshot, 0, 100, 5);
	add_hw_id(snapshot, 1, 200, 4);
	add_hw_id(snapshot, 2, 200, 5);
	decoding = decoding_open(snapshot, NULL, &err);
	assert_true(packets_page(decoding, decoding->tracks, &offset, &sink, &err));
	decoding_close(decoding);
	snapshot_free(snapshot);
	assert_int_equal(*(int32_t *)sink.context, 2);
}

/* ---- SPE ---- */

/* A load or store of thread 4000 that missed every cache of its own core. SOURCE may be -1. */
static void add_access(struct bytes *out, bool store, int source)
{
	bytes_add(out, "\xb0\x10\x0a\0\0\0\0\0\x80\x64\xa0\x0f\0\0", 14);
	bytes_add(out, store ? "\x49\1\x52\x06\0" : "\x49\0\x52\x0e\3", 5);
	if (source >= 0)
		bytes_add(out, (uint8_t[]){ 0x43, (uint8_t)source }, 2);
	bytes_add(out, "\x71\x09\0\0\0\0\0\0\0", 9);
}

/* Frees SNAPSHOT. */
static void assert_walk(struct snapshot *snapshot, event_handler describe, const char *expected)
{
	struct walk_result result = { 0 };
	char text[TEXT_SIZE] = "";
	struct error err;
	struct decoding *decoding = decoding_open(snapshot, NULL, &err);

	assert_true(events_walk(decoding, &(struct walk_options){ .filter = EVERYTHING }, describe,
				text, &result, &err));
	walk_result_free(&result);
	decoding_close(decoding);
	snapshot_free(snapshot);
	assert_string_equal(text, expected);
}

static bool name_level(void *text, const struct traced_event *event, struct error *err)
{
	(void)err;
	if (event->operation)
		text_append(text, TEXT_SIZE, " %s", memory_level_name(event->operation->level));
	return true;
}

static void the_data_source_gives_the_level_on_known_cores(void **state)
{
	static const int data_sources[] = { 0x0, 0x8, 0x9, 0xb, 0xc, 0xd, 0xe, 0x3, 0x40, -1 };
	static const struct {
		const char *midr, *levels;
	} cores[] = {
		{ "0x00000000413fd0c1", /* Neoverse N1 r3p1 */
		  " unknown l1 beyond_l1 peer llc peer remote memory unknown unknown memory" },
		{ "0x00000000c00fac40", /* AmpereOne */
		  " unknown peer l1 beyond_l1 unknown unknown unknown unknown llc unknown memory" },
		{ "0x00000000481fd010", /* HiSilicon TSV110 */
		  " l1 memory memory memory memory memory memory memory memory memory memory" },
	};
	struct bytes trace = { 0 };

	(void)state;
	add_access(&trace, true, -1);
	for (size_t i = 0; i < COUNT_OF(data_sources); i++)
		add_access(&trace, false, data_sources[i]);
	for (size_t i = 0; i < COUNT_OF(cores); i++) {
		struct snapshot *snapshot = trace_snapshot(KIND_SPE, trace.data, trace.size);

		snapshot->machine.cpuid = must_strdup(cores[i].midr);
		assert_walk(snapshot, name_level, cores[i].levels);
	}
	bytes_free(&trace);
}

static bool name_thread(void *text, const struct traced_event *event, struct error *err)
{
	(void)err;
	if (event->operation)
		text_append(text, TEXT_SIZE, "%d", event->thread->tid);
	return true;
}

static void context_packets_name_no_thread_of_a_container(void **state)
{
	struct bytes trace = { 0 };

	(void)state;
	add_access(&trace, false, -1);
	for (int contained = 0; contained < 2; contained++) {
		struct snapshot *snapshot = trace_snapshot(KIND_SPE, trace.data, trace.size);

		snapshot->trace_info_count = 2;
		snapshot->trace_info[1] = contained ? 3 : 1;
		assert_walk(snapshot, name_thread, contained ? "7" : "4000");
	}
	bytes_free(&trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merged_ticks_from_before_the_newest_epoch_keep_their_time),
		cmocka_unit_test(an_export_repeats_no_trace_id_that_it_can_avoid),
		cmocka_unit_test(the_raw_trace_of_a_thread_is_exported_with_one_unit),
		cmocka_unit_test(a_merge_keeps_the_unit_of_a_cpu_that_went_offline),
		cmocka_unit_test(an_export_has_the_timestamp_bit_that_perf_tests),
		cmocka_unit_test(an_export_is_cut_only_where_each_buffer_was),
		cmocka_unit_test(a_trace_id_names_a_cpu_of_the_same_sink),
		cmocka_unit_test(the_data_source_gives_the_level_on_known_cores),
		cmocka_unit_test(context_packets_name_no_thread_of_a_container),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
