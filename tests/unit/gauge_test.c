/*
 * The timestamp gauge on real Intel PT. The larger trace in pt-full.data is replayed into a buffer
 * again and again, a piece at a time, so the gauge sees every sync point while it is half written.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "capture/buffer/timestamp_gauge.h"
#include "support/unit.h"

enum {
	/* Properties of the capture. */
	TRACE_SIZE = 137728,
	SYNC_PERIOD = 16384,
	TSC_AT = 0x37,      /* from a PSB to the payload of its TSC packet */
	HEADER_SIZE = 0x58, /* from a PSB to the end of its PSBEND, rounded up */
	PASS_TICKS = 1 << 25,

	SIZE = 8 * SYNC_PERIOD,
	PASSES = 40,
};

static const char psb[] = "\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82";

static struct {
	uint8_t trace[TRACE_SIZE];
	uint8_t area[SIZE];
	struct aux_state aux;
	struct timestamp_gauge gauge;
	uint64_t written;
	uint64_t ticks;
} replay;

uint64_t __wrap_clock_ticks(void);

uint64_t __wrap_clock_ticks(void)
{
	return replay.ticks;
}

static void start(void)
{
	static uint8_t contents[1 << 20];
	const char *folder = getenv("AUXTOP_CAPTURES");
	const uint64_t trace_size = TRACE_SIZE;
	const uint8_t *size_field;
	char path[4096];
	FILE *file;

	if (!folder)
		skip_because("AUXTOP_CAPTURES is not set");
	text_format(path, sizeof(path), "%s/pt-full.data", folder);
	file = fopen(path, "re");
	assert_non_null(file);
	size_field = memmem(contents, fread(contents, 1, sizeof(contents), file), &trace_size,
			    sizeof(trace_size));
	assert_return_code(fclose(file), 0);
	assert_non_null(size_field);
	memset(&replay, 0, sizeof(replay));
	/* The trace follows 40 bytes after the size in its AUXTRACE record. */
	memcpy(replay.trace, size_field + 40, TRACE_SIZE);
	assert_memory_equal(replay.trace, psb, strlen(psb));
	replay.aux =
		(struct aux_state){ &intel_pt_source, .wrap = SIZE, .sync_period = SYNC_PERIOD };
	aux_state_add_area(&replay.aux, replay.area, 0, -1);
}

/* Moves the timestamp of the sync point at AT, and sets the clock to it. */
static void shift_timestamp(size_t at, int64_t ticks)
{
	replay.ticks = 0;
	memcpy(&replay.ticks, replay.trace + at + TSC_AT, 7);
	replay.ticks += (uint64_t)ticks;
	memcpy(replay.trace + at + TSC_AT, &replay.ticks, 7);
}

/* Writes the first SIZE bytes. Returns how many sync points the gauge missed once they were whole.
 */
static unsigned play(size_t size, size_t piece, int64_t shift)
{
	uint64_t sync_aux_offset = UNKNOWN;
	unsigned missed = 0;

	for (size_t at = 0; at < size; at++) {
		if (at + HEADER_SIZE < size && memcmp(replay.trace + at, psb, strlen(psb)) == 0) {
			shift_timestamp(at, shift);
			sync_aux_offset = replay.written;
		}
		replay.area[replay.written++ % SIZE] = replay.trace[at];
		if (replay.written % piece || sync_aux_offset == UNKNOWN)
			continue;
		timestamp_gauge_read(&replay.gauge, &replay.aux);
		assert_in_range(replay.gauge.newest.aux_offset, 0, replay.written);
		if (replay.written >= sync_aux_offset + HEADER_SIZE) {
			/* The gauge does not see a header that the buffer's end cuts in two. */
			missed += sync_aux_offset % SIZE + HEADER_SIZE <= SIZE &&
				  (replay.gauge.newest.aux_offset != sync_aux_offset ||
				   replay.gauge.newest.ticks != replay.ticks);
			sync_aux_offset = UNKNOWN;
		}
	}
	return missed;
}

static void follows_trace_that_arrives_in_pieces(void **state)
{
	const size_t *piece = *state;

	start();
	/* Each pass ends a little earlier, so that the next has another alignment. */
	for (size_t pass = 0; pass < PASSES; pass++)
		assert_int_equal(play(TRACE_SIZE - pass, *piece, PASS_TICKS), 0);
	aux_state_free(&replay.aux);
}

/* The end of an older header can complete a newer one whose timestamp is half written. */
static void ignores_a_whole_header_from_the_future(void **state)
{
	(void)state;
	start();
	play(SYNC_PERIOD, 16, 0);
	memcpy(replay.area + SYNC_PERIOD, replay.trace, HEADER_SIZE);
	replay.area[SYNC_PERIOD + TSC_AT + 6] = 0x3f;
	assert_false(timestamp_gauge_read(&replay.gauge, &replay.aux));
	assert_int_equal(replay.gauge.newest.ticks, replay.ticks);
	aux_state_free(&replay.aux);
}

/* The TSC starts again from zero after a suspend to RAM. */
static void recovers_when_the_counter_goes_back(void **state)
{
	(void)state;
	start();
	play(TRACE_SIZE, 64, 0);
	play(TRACE_SIZE, 64, -(INT64_C(1) << 39));
	assert_int_equal(play(TRACE_SIZE, 64, PASS_TICKS), 0);
	aux_state_free(&replay.aux);
}

#define PIECES(size)                                                                               \
	{                                                                                          \
		.name = "pieces of " #size, .test_func = follows_trace_that_arrives_in_pieces,     \
		.initial_state = &(size_t){ size },                                                \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PIECES(1),
		PIECES(16),
		PIECES(64),
		cmocka_unit_test(ignores_a_whole_header_from_the_future),
		cmocka_unit_test(recovers_when_the_counter_goes_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
