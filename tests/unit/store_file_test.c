/* The snapshot file: round trips, and the detection of damage. */
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "base/memory.h"
#include "base/records.h"
#include "store/file/section.h"
#include "store/file/unpack.h"
#include "support/specimen.h"
#include "support/unit.h"

#define SAME(field) assert_int_equal(a->field, b->field)
#define SAME_TEXT(field) assert_string_equal(or_null(a->field), or_null(b->field))

static const char *or_null(const char *text)
{
	return text ? text : "(null)";
}

/* Returns NULL if nothing in the file is usable. */
static struct snapshot *unpack(const struct bytes *bytes, enum unpack_checks checks,
			       struct damage *damage, struct error *err)
{
	struct extent file = extent_of(bytes->data, bytes->size);
	struct layout layout;

	if (unpack_snapshot(&file, "file", checks, &layout, damage, err))
		layout_free(&layout);
	extent_release(&file);
	return layout.snapshot;
}

static uint64_t any_number(uint64_t *seed)
{
	return draw(seed, 4) ? draw(seed, UNKNOWN) >> draw(seed, 64) : UNKNOWN;
}

static void vary_buffer(struct buffer_summary *buffer, uint64_t *seed)
{
	uint64_t *numbers[] = { &buffer->size,
				&buffer->repeated_bytes,
				&buffer->lost.value,
				&buffer->laps.value,
				&buffer->holds_ns,
				&buffer->from_ns,
				&buffer->to_ns,
				&buffer->pause_ns,
				&buffer->flags.partial,
				&buffer->flags.truncated,
				&buffer->flags.collision,
				&buffer->flags.lost_records };

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		*numbers[i] = any_number(seed);
	buffer->generation = (uint32_t)any_number(seed);
	buffer->tid = (int32_t)any_number(seed);
	buffer->lost.certainty = (enum certainty)draw(seed, 3);
	buffer->laps.certainty = (enum certainty)draw(seed, 3);
	buffer->wrapped = draw(seed, 2);
}

static void add_any_chunk(struct snapshot *snapshot, uint64_t *seed)
{
	uint32_t idx = (uint32_t)draw(seed, snapshot->summary.buffer_count);
	size_t size = draw(seed, 40) ? draw(seed, 3000) : draw(seed, 5 * MIB);
	struct chunk *chunk =
		draw(seed, 3) ? specimen_add_trace(snapshot, idx, draw(seed, 1ULL << 50), size)
			      : specimen_add_switches(snapshot, idx, draw(seed, 99), size / 40);

	chunk->generation = (uint32_t)draw(seed, 3);
	chunk->repeated = draw(seed, chunk->bytes.size + 1);
	chunk->restart = draw(seed, 2);
	chunk->aux_flags = (uint32_t)draw(seed, 512);
	chunk->tid = (int32_t)any_number(seed);
	chunk->reference = any_number(seed);
	chunk->time_ns = any_number(seed);
}

static void add_any_calls(struct snapshot *snapshot, uint64_t *seed)
{
	struct call_details *call = &snapshot->call;

	*call = (struct call_details){
		{ ARGUMENTS_USDT, (uint32_t)draw(seed, MAX_ARGUMENTS + 1), 5, 2, { 0 } },
		{ STRING_LATE, 3, true, "" },
		any_number(seed),
		77
	};
	for (size_t i = 0; i < call->arguments.count; i++)
		call->arguments.values[i] = any_number(seed);
	memset(call->string.text, 0xfe, draw(seed, 2) * (ARGUMENT_STRING_SIZE - 1));
	for (uint64_t count = draw(seed, 9); count; count--) {
		uint64_t from_ns = any_number(seed) / 2;

		*ARRAY_ADD(snapshot->normal_calls, snapshot->normal_call_count) =
			(struct normal_call){ (int32_t)draw(seed, 3) - 1, from_ns,
					      from_ns + any_number(seed) / 2 };
	}
}

static struct snapshot *any_snapshot(uint64_t seed)
{
	struct snapshot *snapshot = specimen(1, 1 + (uint32_t)draw(&seed, 5));
	struct summary *summary = &snapshot->summary;
	struct snapshot_object *object = specimen_add_object(snapshot, 7, 0, any_number(&seed));

	summary->detail = must_strdup("\xff\x1b[2J not UTF-8");
	summary->target = must_strdup("");
	summary->mode = (enum mode)draw(&seed, 3);
	summary->sampled = draw(&seed, 2);
	summary->whole = draw(&seed, 2);
	summary->pause_ns = any_number(&seed);
	summary->gap_ns = any_number(&seed);
	summary->call_ns = any_number(&seed);
	summary->trigger_tid = (int32_t)any_number(&seed);
	for (size_t i = 0; i < summary->buffer_count; i++)
		vary_buffer(&summary->buffers[i], &seed);
	for (uint64_t count = draw(&seed, 12); count; count--)
		add_any_chunk(snapshot, &seed);
	snapshot->trace_format = (uint32_t)draw(&seed, 7);
	snapshot->tracing_data = stream_bytes(9, 0, draw(&seed, 2) * 999);
	snapshot->conversion =
		(struct time_conversion){ 31, 7, any_number(&seed), 3, 4, false, true };
	snapshot->events[0].attr.words[ATTR_CONFIG4_WORD] = any_number(&seed);
	snapshot->machine.cpus_online = 3;
	*ARRAY_ADD(snapshot->machine.pmus, snapshot->machine.pmu_count) =
		(struct pmu_name){ 8, must_strdup("intel_pt") };
	object->kind = (enum object_kind)draw(&seed, 5);
	object->build_id = (struct build_id){ 3, { 1, 2, 0 } };
	object->device = any_number(&seed);
	add_any_calls(snapshot, &seed);
	return snapshot;
}

static void compare_buffers(const struct buffer_summary *a, const struct buffer_summary *b)
{
	SAME(index), SAME(generation), SAME(cpu), SAME(tid), SAME_TEXT(cpus), SAME(size);
	SAME(bytes), SAME(repeated_bytes), SAME(lost.value), SAME(lost.certainty);
	SAME(laps.value), SAME(laps.certainty), SAME(wrapped), SAME(holds_ns), SAME(from_ns);
	SAME(to_ns), SAME(pause_ns);
	assert_memory_equal(&a->flags, &b->flags, sizeof(a->flags));
}

static void compare_summaries(const struct summary *a, const struct summary *b)
{
	SAME(wall_ns), SAME(time_ns), SAME_TEXT(trigger), SAME_TEXT(detail), SAME_TEXT(source);
	SAME_TEXT(event), SAME_TEXT(target), SAME_TEXT(recording), SAME_TEXT(boot);
	SAME_TEXT(undecodable), SAME(mode), SAME(sampled), SAME(whole), SAME(pause_ns);
	SAME(gap_ns), SAME(call_ns), SAME(trigger_tid), SAME(buffer_count);
	for (size_t i = 0; i < a->buffer_count; i++)
		compare_buffers(&a->buffers[i], &b->buffers[i]);
}

static void compare_chunks(const struct chunk *a, const struct chunk *b)
{
	SAME(kind), SAME(buffer), SAME(generation), SAME(idx), SAME(stream_offset), SAME(repeated);
	SAME(restart), SAME(aux_flags), SAME(cpu), SAME(tid), SAME(reference), SAME(time_ns);
	assert_extents_equal(&a->bytes, &b->bytes);
	assert_null(extent_memory(&b->bytes));
}

static void compare_settings(const struct snapshot *a, const struct snapshot *b)
{
	SAME_TEXT(machine.arch), SAME_TEXT(machine.hostname), SAME_TEXT(machine.release);
	SAME(machine.cpus_online), SAME(machine.pmu_count), SAME_TEXT(machine.pmus[0].name);
	SAME(conversion.shift), SAME(conversion.mult), SAME(conversion.zero);
	SAME(conversion.cycles), SAME(conversion.mask), SAME(conversion.has_zero);
	SAME(conversion.is_short), SAME(trace_format), SAME(trace_info_count);
	assert_memory_equal(a->trace_info, b->trace_info, 8 * a->trace_info_count);
	SAME(event_count), SAME_TEXT(events[0].name), SAME(events[0].id_count);
	assert_memory_equal(a->events[0].attr.words, b->events[0].attr.words,
			    sizeof(union event_attr));
	for (size_t i = 0; i < a->events[0].id_count; i++)
		SAME(events[0].ids[i].id), SAME(events[0].ids[i].index), SAME(events[0].ids[i].cpu);
	SAME(object_count), SAME(objects[0].kind), SAME_TEXT(objects[0].path),
		SAME(objects[0].uses);
	SAME(objects[0].device), SAME(objects[0].inode);
	assert_memory_equal(&a->objects[0].build_id, &b->objects[0].build_id,
			    sizeof(struct build_id));
}

static void compare_calls(const struct snapshot *a, const struct snapshot *b)
{
	assert_memory_equal(&a->call.arguments, &b->call.arguments, sizeof(a->call.arguments));
	SAME(call.string.state), SAME(call.string.number), SAME(call.string.truncated);
	SAME_TEXT(call.string.text), SAME(call.goroutine), SAME(call.first_tid);
	SAME(normal_call_count);
	for (size_t i = 0; i < a->normal_call_count; i++)
		SAME(normal_calls[i].tid), SAME(normal_calls[i].from_ns),
			SAME(normal_calls[i].to_ns);
}

static void test_snapshot_comes_back_equal(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 40; seed++) {
		struct snapshot *a = any_snapshot(seed);
		struct bytes file = specimen_as_file(a);
		struct damage damage;
		struct error err;
		struct snapshot *b = unpack(&file, UNPACK_VERIFY, &damage, &err);

		assert_non_null(b);
		assert_string_equal(damage.text, "");
		compare_summaries(&a->summary, &b->summary);
		compare_settings(a, b);
		compare_calls(a, b);
		assert_extents_equal(&a->state, &b->state);
		assert_extents_equal(&a->tracing_data, &b->tracing_data);
		SAME(chunk_count);
		for (size_t i = 0; i < a->chunk_count; i++)
			compare_chunks(&a->chunks[i], &b->chunks[i]);
		snapshot_free(a);
		snapshot_free(b);
		bytes_free(&file);
	}
}

static void test_zstd_gives_the_perf_data(void **state)
{
	struct snapshot *snapshot = specimen_next(1, 5 * MIB + 3);
	struct bytes file = specimen_as_file(snapshot), expected = specimen_as_perf_data(snapshot);
	uint8_t *plain = must_alloc(expected.size + 1, 1);

	(void)state;
	assert_int_equal(ZSTD_decompress(plain, expected.size + 1, file.data, file.size),
			 expected.size);
	assert_memory_equal(plain, expected.data, expected.size);
	free(plain);
	bytes_free(&expected);
	bytes_free(&file);
	snapshot_free(snapshot);
}

/* Asserts that damage is detected, and returns how much trace could be recovered. */
static uint64_t salvage(const struct bytes *file, enum unpack_checks checks)
{
	struct damage damage;
	struct error err;
	struct snapshot *snapshot = unpack(file, checks, &damage, &err);
	uint64_t saved = snapshot ? assert_trace_is_true(snapshot) : 0;

	assert_true(snapshot ? damage.text[0] : err.cause[0]);
	if (snapshot)
		assert_int_equal(summary_trace_bytes(&snapshot->summary), saved);
	snapshot_free(snapshot);
	return saved;
}

static void remove_byte(struct bytes *file, size_t at)
{
	memmove(file->data + at, file->data + at + 1, --file->size - at);
}

static void test_any_wrong_byte_is_found(void **state)
{
	struct snapshot *snapshot = specimen_next(1, 200);
	struct bytes file = specimen_as_file(snapshot), bad = { 0 };
	struct footer footer;

	(void)state;
	memcpy(&footer, file.data + file.size - 8 - sizeof(footer), sizeof(footer));
	for (size_t at = 0; at < file.size; at++) {
		bool in_frame = at >= footer.frames && at < footer.summary_section;

		for (unsigned bit = 0; bit < 8; bit++) {
			file.data[at] ^= (uint8_t)(1 << bit);
			assert_int_equal(salvage(&file, UNPACK_CHECK), in_frame ? 0 : 200);
			file.data[at] ^= (uint8_t)(1 << bit);
		}
		bad.size = 0;
		bytes_add(&bad, file.data, at);
		assert_int_equal(salvage(&bad, UNPACK_TRUST),
				 at >= footer.summary_section ? 200 : 0);
		bytes_add(&bad, file.data + at, file.size - at);
		remove_byte(&bad, at);
		salvage(&bad, UNPACK_TRUST);
	}
	bytes_add_zeros(&file, 1);
	assert_int_equal(salvage(&file, UNPACK_TRUST), 200);
	bytes_free(&bad);
	bytes_free(&file);
	snapshot_free(snapshot);
}

static void test_damage_costs_one_frame(void **state)
{
	struct snapshot *snapshot = specimen_next(1, 9 * MIB);
	struct bytes file = specimen_as_file(snapshot);
	struct damage damage;
	struct error err;
	uint8_t byte;

	(void)state;
	snapshot_free(snapshot);
	file.data[3 * MIB] ^= 1;
	snapshot = unpack(&file, UNPACK_CHECK, &damage, &err);
	assert_in_range(damage.lost_bytes, 1, 2 * MIB);
	assert_int_equal(assert_trace_is_true(snapshot), 9 * MIB - damage.lost_bytes);
	assert_int_equal(snapshot->summary.buffers[0].lost.value, damage.lost_bytes);
	assert_int_equal(snapshot->chunk_count, 2);
	assert_true(snapshot->chunks[1].restart);
	assert_int_equal(snapshot->chunks[1].stream_offset % 48, 0);
	snapshot_free(snapshot);

	snapshot = unpack(&file, UNPACK_TRUST, &damage, &err);
	assert_true(extent_read(&snapshot->chunks[0].bytes, 8 * MIB, &byte, 1, &err));
	assert_false(extent_read(&snapshot->chunks[0].bytes, 3 * MIB, &byte, 1, &err));
	assert_has(err.cause, "file is damaged");
	snapshot_free(snapshot);

	remove_byte(&file, 3 * MIB);
	assert_in_range(salvage(&file, UNPACK_TRUST), 7 * MIB, 9 * MIB - 1);
	bytes_free(&file);
}

static void test_records_after_damage_are_whole(void **state)
{
	struct snapshot *snapshot = specimen(1, 1);
	struct damage damage;
	struct error err;
	struct bytes file;

	(void)state;
	specimen_add_switches(snapshot, 0, 0, 150000);
	file = specimen_as_file(snapshot);
	snapshot_free(snapshot);
	file.data[file.size / 2] ^= 1;
	snapshot = unpack(&file, UNPACK_CHECK, &damage, &err);
	assert_int_equal(snapshot->chunk_count, 2);
	for (size_t i = 0; i < 2; i++) {
		struct bytes records = bytes_of_extent(&snapshot->chunks[i].bytes);

		assert_int_equal(records.data[0], PERF_RECORD_SWITCH);
		assert_int_equal(records_whole(records.data, records.size), records.size);
		bytes_free(&records);
	}
	snapshot_free(snapshot);
	bytes_free(&file);
}

static void test_newer_version_is_refused_by_name(void **state)
{
	struct snapshot *snapshot = specimen_next(1, 200);
	struct bytes file = specimen_as_file(snapshot);
	struct damage damage;
	uint64_t checksum;
	struct error err;
	uint32_t size;

	(void)state;
	memcpy(&size, file.data + 4, sizeof(size));
	file.data[14] = 2;
	checksum = section_checksum(file.data, size);
	memcpy(file.data + size, &checksum, sizeof(checksum));
	assert_null(unpack(&file, UNPACK_TRUST, &damage, &err));
	assert_has(err.cause, "format version 2 is newer");
	snapshot_free(snapshot);
	bytes_free(&file);
}

static void test_codec_skips_later_fields_and_checks_counts(void **state)
{
	uint64_t first = 5, added = 6, next = 7, *list = NULL;
	struct bytes bytes = { 0 };
	struct codec codec = { .out = &bytes };
	size_t group = code_group_begin(&codec), count = 0;

	(void)state;
	code_u64(&codec, &first);
	code_u64(&codec, &added);
	code_group_end(&codec, group);
	code_u64(&codec, &next);
	code_u64(&codec, &(uint64_t){ UINT64_C(1) << 40 });
	codec = (struct codec){ .in = cursor_over(bytes.data, bytes.size) };
	group = code_group_begin(&codec);
	code_u64(&codec, &added);
	assert_int_equal(added, 5);
	code_group_end(&codec, group);
	code_u64(&codec, &added);
	assert_int_equal(added, 7);
	CODE_LIST(&codec, list, count, SIZE_MAX);
	assert_true(codec.in.failed && !list && !count);
	bytes_free(&bytes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_snapshot_comes_back_equal),
		cmocka_unit_test(test_zstd_gives_the_perf_data),
		cmocka_unit_test(test_any_wrong_byte_is_found),
		cmocka_unit_test(test_damage_costs_one_frame),
		cmocka_unit_test(test_records_after_damage_are_whole),
		cmocka_unit_test(test_newer_version_is_refused_by_name),
		cmocka_unit_test(test_codec_skips_later_fields_and_checks_counts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
