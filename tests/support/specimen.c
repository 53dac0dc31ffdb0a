/* Builds synthetic snapshots, and checks their contents. */
#include "support/specimen.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "store/file/pack.h"
#include "store/perfdata/perf_image.h"
#include "support/unit.h"

enum {
	PT_PMU_TYPE = 8,
	FIRST_EVENT_ID = 100,
	SWITCH_SIZE = 40,
};

static uint64_t mix(uint64_t value)
{
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

uint64_t draw(uint64_t *seed, uint64_t bound)
{
	return mix(*seed += UINT64_C(0x9e3779b97f4a7c15)) % bound;
}

struct extent stream_bytes(uint32_t idx, uint64_t stream_offset, size_t size)
{
	uint8_t *bytes = must_alloc(size, 1);

	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)(1 + mix(stream_offset + i + ((uint64_t)idx << 48)) % 255);
	return extent_adopt(bytes, size);
}

static void add_event(struct snapshot *snapshot, uint32_t buffers)
{
	struct snapshot_event *event = ARRAY_ADD(snapshot->events, snapshot->event_count);

	event->name = must_strdup("intel_pt//u");
	event->attr.attr = (struct perf_event_attr){
		.type = PT_PMU_TYPE,
		.size = PERF_ATTR_SIZE_VER7,
		.config = 0x300e601,
		.sample_period = 1,
		.sample_type = SAMPLE_ID_FIELDS | PERF_SAMPLE_IP,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.precise_ip = 1,
	};
	for (uint32_t i = 0; i < buffers; i++)
		*ARRAY_ADD(event->ids, event->id_count) =
			(struct event_id){ FIRST_EVENT_ID + i, i, (int32_t)i, -1 };
}

static void add_name(struct bytes *state, uint64_t time, const char *name)
{
	struct sample_id sample_id = { SPECIMEN_PID, SPECIMEN_PID, time, FIRST_EVENT_ID, 0 };
	size_t start = record_begin(state, PERF_RECORD_COMM, 0);

	bytes_add_u32(state, SPECIMEN_PID);
	bytes_add_u32(state, SPECIMEN_PID);
	bytes_add_padded(state, name, 8);
	record_end(state, start, SAMPLE_ID_FIELDS, &sample_id);
}

static void describe(struct summary *summary, uint64_t number, uint32_t buffers)
{
	summary->wall_ns = 1700000000 * NS_PER_S + number * NS_PER_S;
	summary->time_ns = number * NS_PER_S;
	summary->trigger = must_strdup("key");
	summary->source = must_strdup("intel_pt");
	summary->event = must_strdup("intel_pt//u");
	summary->recording = must_strdup("00112233aabbccdd");
	summary->boot = must_strdup("a boot");
	for (uint32_t i = 0; i < buffers; i++)
		*ARRAY_ADD(summary->buffers, summary->buffer_count) = (struct buffer_summary){
			.index = i,
			.cpu = (int32_t)i,
			.tid = -1,
			.cpus = must_format("%u", i),
			.size = SPECIMEN_BUFFER_SIZE,
			.from_ns = summary->time_ns - NS_PER_S / 2,
			.to_ns = summary->time_ns,
		};
}

struct snapshot *specimen(uint64_t number, uint32_t buffers)
{
	static const uint64_t info[] = { PT_PMU_TYPE, 0, 1, 0, 1, 1 << 10, 1 << 11, 3, 0, 1 };
	struct snapshot *snapshot = snapshot_new();
	struct bytes state = { 0 };

	describe(&snapshot->summary, number, buffers);
	add_event(snapshot, buffers);
	snapshot->machine.arch = must_strdup("x86_64");
	snapshot->machine.hostname = must_strdup("specimen");
	snapshot->conversion = (struct time_conversion){ .mult = 1, .has_zero = true };
	snapshot->trace_format = TRACE_INTEL_PT;
	snapshot->trace_info = must_copy(info, COUNT_OF(info), sizeof(*info));
	snapshot->trace_info_count = COUNT_OF(info);
	add_name(&state, 0, "gateway");
	add_name(&state, snapshot->summary.time_ns, "renamed");
	snapshot->state = extent_adopt(state.data, state.size);
	return snapshot;
}

static struct chunk *add_chunk(struct snapshot *snapshot, enum chunk_kind kind, uint32_t idx,
			       uint64_t stream_offset, struct extent bytes)
{
	struct chunk *chunk = ARRAY_ADD(snapshot->chunks, snapshot->chunk_count);

	*chunk = (struct chunk){
		.kind = kind, .buffer = idx, .idx = idx, .stream_offset = stream_offset
	};
	chunk->cpu = (int32_t)idx;
	chunk->tid = -1;
	chunk->time_ns = snapshot->summary.time_ns;
	chunk->bytes = bytes;
	return chunk;
}

struct chunk *specimen_add_trace(struct snapshot *snapshot, uint32_t idx, uint64_t stream_offset,
				 size_t size)
{
	snapshot->summary.buffers[idx].bytes += size;
	return add_chunk(snapshot, CHUNK_TRACE, idx, stream_offset,
			 stream_bytes(idx, stream_offset, size));
}

struct chunk *specimen_add_switches(struct snapshot *snapshot, uint32_t idx, uint64_t first,
				    size_t count)
{
	struct bytes records = { 0 };

	for (uint64_t i = first; i < first + count; i++) {
		struct sample_id sample_id = { SPECIMEN_PID, (int32_t)(mix(i) >> 40), 1 + i,
					       FIRST_EVENT_ID + idx, (int32_t)idx };

		record_end(&records, record_begin(&records, PERF_RECORD_SWITCH, 0),
			   SAMPLE_ID_FIELDS, &sample_id);
	}
	return add_chunk(snapshot, CHUNK_SIDEBAND, idx, first * SWITCH_SIZE,
			 extent_adopt(records.data, records.size));
}

struct snapshot *specimen_next(uint64_t number, size_t size)
{
	struct snapshot *snapshot = specimen(number, 1);

	specimen_add_trace(snapshot, 0, (number - 1) * size, size);
	return snapshot;
}

struct snapshot_object *specimen_add_object(struct snapshot *snapshot, uint32_t seed, size_t size,
					    uint64_t uses)
{
	struct snapshot_object *object = ARRAY_ADD(snapshot->objects, snapshot->object_count);

	object->path = must_format("/opt/program-%u", seed);
	object->inode = seed;
	object->uses = uses;
	object->contents = stream_bytes(seed, 0, size);
	return object;
}

static void append_extent(struct bytes *bytes, const struct extent *extent)
{
	struct error err;

	if (!extent_read(extent, 0, bytes_extend(bytes, extent->size), extent->size, &err))
		fail_msg("%s", err.cause);
}

struct bytes bytes_of_extent(const struct extent *extent)
{
	struct bytes bytes = { 0 };

	append_extent(&bytes, extent);
	return bytes;
}

static struct bytes bytes_of_descriptor(int fd)
{
	struct extent file;
	struct bytes bytes;

	assert_true(fd >= 0);
	file = extent_adopt_file(fd, (uint64_t)lseek(fd, 0, SEEK_END));
	bytes = bytes_of_extent(&file);
	extent_release(&file);
	return bytes;
}

struct bytes bytes_of_file(const char *path)
{
	return bytes_of_descriptor(open(path, O_RDONLY));
}

struct bytes specimen_as_file(const struct snapshot *snapshot)
{
	char **keys = must_alloc(snapshot->object_count, sizeof(*keys));
	struct pack_params params = { snapshot, .id = 1, .keys = keys, .level = 1,
				      .max_bytes = UNKNOWN };
	int fd = memfd_create("specimen", 0);
	struct error err;
	uint64_t size;

	if (!pack_snapshot(&params, fd, &size, &err))
		fail_msg("%s", err.cause);
	free(keys);
	return bytes_of_descriptor(fd);
}

struct bytes specimen_as_perf_data(const struct snapshot *snapshot)
{
	struct bytes bytes = { 0 };
	struct perf_image image;
	struct error err;

	assert_true(perf_image_of(snapshot, WAITS_AFTER_END, &image, &err));
	for (size_t i = 0; i < image.count; i++)
		append_extent(&bytes, &image.pieces[i].bytes);
	perf_image_free(&image);
	return bytes;
}

void put_file(const char *path, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	assert_true(fd >= 0 && file_write_all(fd, bytes, size));
	close(fd);
}

struct extent extent_of(const void *bytes, size_t size)
{
	return extent_adopt(must_copy(bytes, size, 1), size);
}

void assert_extents_equal(const struct extent *a, const struct extent *b)
{
	struct bytes left = bytes_of_extent(a), right = bytes_of_extent(b);

	assert_int_equal(left.size, right.size);
	assert_true(memcmp(left.data, right.data, left.size) == 0);
	bytes_free(&left);
	bytes_free(&right);
}

uint64_t assert_trace_is_true(const struct snapshot *snapshot)
{
	uint64_t total = 0;

	for (size_t i = 0; i < snapshot->chunk_count; i++) {
		const struct chunk *chunk = &snapshot->chunks[i];
		struct extent truth;

		if (chunk->kind != CHUNK_TRACE)
			continue;
		truth = stream_bytes(chunk->idx, chunk->stream_offset, chunk->bytes.size);
		assert_extents_equal(&chunk->bytes, &truth);
		extent_release(&truth);
		total += chunk->bytes.size;
	}
	return total;
}
