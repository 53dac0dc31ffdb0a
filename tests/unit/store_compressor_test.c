/* Compressing on several threads: the order, the memory and the priority. */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <zstd.h>

#include "base/file.h"
#include "base/memory.h"
#include "store/file/compressor.h"
#include "store/file/section.h"
#include "support/specimen.h"
#include "support/unit.h"

enum {
	FRAMES = 23
};

struct collector {
	struct bytes stored;
	size_t frames;
	size_t max_frames; /* the next one is refused */
};

static bool collect(void *context, const struct data_frame *frame, const uint8_t *stored,
		    struct error *err)
{
	struct collector *collector = context;

	if (collector->frames++ == collector->max_frames) {
		error_set(err, "no room");
		return false;
	}
	assert_int_equal(frame->checksum, section_checksum(stored, frame->stored_size));
	assert_int_equal(frame->size, ZSTD_getFrameContentSize(stored, frame->stored_size));
	bytes_add(&collector->stored, stored, frame->stored_size);
	return true;
}

/* Frames of very different sizes, so that later ones finish first. Adds their bytes to PLAIN. */
static bool feed(struct compressor *compressor, struct bytes *plain, struct error *err)
{
	uint64_t seed = 1;

	for (int i = 0; i < FRAMES; i++) {
		size_t size = i % 8 ? 1 + draw(&seed, 400 * KIB) : FRAME_BYTES;
		uint8_t *room = compressor_room(compressor, err);

		if (!room)
			return false;
		memset(room, i, size);
		bytes_add(plain, room, size);
		compressor_submit(compressor, size);
	}
	return compressor_drain(compressor, err);
}

static void test_frames_come_back_in_order(void **state)
{
	(void)state;
	for (size_t threads = 1; threads <= 40; threads *= 3) {
		struct collector collector = { .max_frames = FRAMES };
		struct compressor *compressor = compressor_new(1, threads, collect, &collector);
		struct bytes plain = { 0 }, *stored = &collector.stored;
		struct error err;
		uint8_t *back;

		assert_true(feed(compressor, &plain, &err));
		compressor_free(compressor);
		back = must_alloc(plain.size, 1);
		assert_int_equal(ZSTD_decompress(back, plain.size, stored->data, stored->size),
				 plain.size);
		assert_true(plain.data && memcmp(back, plain.data, plain.size) == 0);
		free(back);
		bytes_free(&plain);
		bytes_free(stored);
	}
}

static void test_failure_ends_it_with_frames_in_flight(void **state)
{
	(void)state;
	for (size_t max = 0; max < FRAMES; max += 7) {
		struct collector collector = { .max_frames = max };
		struct compressor *compressor = compressor_new(1, 4, collect, &collector);
		struct bytes plain = { 0 };
		struct error err;

		assert_false(feed(compressor, &plain, &err));
		compressor_free(compressor);
		assert_string_equal(err.cause, "no room");
		assert_int_equal(collector.frames, max + 1);
		bytes_free(&plain);
		bytes_free(&collector.stored);
	}
}

static void test_threads_have_low_priority(void **state)
{
	struct collector collector = { .max_frames = FRAMES };
	struct compressor *compressor = compressor_new(1, 3, collect, &collector);
	int ours = getpriority(PRIO_PROCESS, 0), lowered = 0;
	struct bytes plain = { 0 };
	struct names threads;
	struct error err;

	(void)state;
	assert_true(feed(compressor, &plain, &err));
	threads = file_list("/proc/self/task");
	for (size_t i = 0; i < threads.count; i++)
		lowered +=
			getpriority(PRIO_PROCESS, (id_t)strtol(threads.names[i], NULL, 10)) > ours;
	compressor_free(compressor);
	assert_int_equal(lowered, ours < PRIO_MAX - 1 ? 3 : 0);
	assert_int_equal(getpriority(PRIO_PROCESS, 0), ours);
	names_free(&threads);
	bytes_free(&plain);
	bytes_free(&collector.stored);
}

/* The estimates are compared with the context sizes that zstd reports. */
static void test_threads_fit_the_memory(void **state)
{
	uint8_t *plain = must_alloc(FRAME_BYTES, 1), stored[4096];

	(void)state;
	for (int level = 1; level <= MAX_LEVEL; level++) {
		ZSTD_CCtx *zstd = ZSTD_createCCtx();
		uint64_t each;

		ZSTD_compressCCtx(zstd, stored, sizeof(stored), plain, FRAME_BYTES, level);
		each = ZSTD_sizeof_CCtx(zstd) + FRAME_BYTES + ZSTD_compressBound(FRAME_BYTES);
		ZSTD_freeCCtx(zstd);
		assert_in_range(compressor_threads(level, 10 * each, 128), 5, 10);
		assert_int_equal(compressor_threads(level, 0, 128), 1);
		assert_int_equal(compressor_threads(level, UINT64_MAX, 3), 3);
	}
	free(plain);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_frames_come_back_in_order),
		cmocka_unit_test(test_failure_ends_it_with_frames_in_flight),
		cmocka_unit_test(test_threads_have_low_priority),
		cmocka_unit_test(test_threads_fit_the_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
