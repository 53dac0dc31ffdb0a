/*
 * Tests the head, wrap and loss arithmetic against a model of each kind of driver head. The model
 * keeps every byte that it wrote, as the ground truth.
 */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "capture/buffer/copy_range.h"
#include "capture/buffer/head.h"
#include "support/unit.h"

enum {
	SIZE = 8192,
	SYNC_PERIOD = 512,
	SEEDS = 40,
	STEPS = 40,
	LONGEST_SPE_RECORD = 40,
};

struct variant {
	const struct source *source;
	bool repeats;       /* a loop: the same bytes between timestamps */
	bool untimed;       /* no timestamps either */
	bool drops_records; /* the data area overflows now and then */
	bool copied;        /* a sink that is emptied at each stop */
	bool normal;        /* nothing is overwritten */
};

struct model {
	struct variant variant;
	unsigned seed;
	struct aux_state aux;
	uint8_t area[SIZE];
	uint64_t aux_offset;
	uint64_t open_aux_offset; /* where the bytes that have no AUX record yet begin */
	struct bytes truth;       /* all trace */
	struct bytes starts;      /* 1 where a record or a sync point starts */
	struct bytes pending;     /* the rest of a packet: PT's head is not aligned to anything */
	size_t pending_at;
	uint64_t next_sync;
	uint64_t saved; /* of TRUTH */
	uint64_t time;
};

static uint64_t below(struct model *model, uint64_t limit)
{
	return (uint64_t)rand_r(&model->seed) % limit;
}

static enum head_kind kind(const struct model *model)
{
	return model->variant.source->head;
}

static void send_aux_record(struct model *model, uint64_t flags)
{
	uint64_t size = model->aux_offset - model->open_aux_offset, wrap = model->aux.wrap;
	struct aux_record record = { model->aux_offset, size, flags };

	if (model->variant.normal)
		record.offset = model->open_aux_offset;
	else if (kind(model) == HEAD_OFFSET)
		record = (struct aux_record){ model->aux_offset % wrap, SIZE, flags };
	else if (kind(model) == HEAD_WRAPPING)
		record.offset = model->open_aux_offset % wrap + size; /* may equal the size */
	model->open_aux_offset = model->aux_offset;
	if (!record.size)
		return;
	if (model->variant.drops_records && !below(model, 3))
		head_records_lost(&model->aux, 0);
	else
		head_handle_record(&model->aux, 0, &record, ++model->time);
}

static void put(struct model *model, uint8_t byte, bool starts)
{
	model->area[model->aux_offset++ % model->aux.wrap] = byte;
	*bytes_extend(&model->truth, 1) = byte;
	*bytes_extend(&model->starts, 1) = starts;
}

static void put_pt_byte(struct model *model)
{
	bool sync = false;

	if (model->pending_at == model->pending.size) {
		model->pending.size = model->pending_at = 0;
		sync = model->truth.size >= model->next_sync;
		for (int i = 0; sync && i < 8; i++)
			bytes_add_u16(&model->pending, 0x8202);
		if (sync && !model->variant.untimed)
			bytes_add_u64(&model->pending, ++model->time << 8 | 0x19);
		if (sync) {
			bytes_add_u16(&model->pending, 0x2302); /* PSBEND */
			model->next_sync += SYNC_PERIOD;
		}
		*bytes_extend(&model->pending, 1) =
			model->variant.repeats ? 0xfe : (uint8_t)(4 + 2 * below(model, 60));
	}
	put(model, model->pending.data[model->pending_at++], sync);
}

/* A PC, a latency and an end. Records never cross a half: the driver pads up to it. */
static void put_spe_record(struct model *model)
{
	uint64_t room = SIZE / 2 - model->aux_offset % (SIZE / 2);

	if (model->aux_offset == model->open_aux_offset && room < LONGEST_SPE_RECORD) {
		while (room--)
			model->area[model->aux_offset++ % SIZE] = 0;
		model->open_aux_offset = model->aux_offset;
	}
	put(model, 0xb0, true);
	for (int i = 0; i < 8; i++)
		put(model, (uint8_t)below(model, 256), false);
	for (uint64_t counters = below(model, 4); counters; counters--) {
		put(model, 0x98, false);
		put(model, (uint8_t)below(model, 256), false);
		put(model, (uint8_t)below(model, 2), false);
	}
	put(model, 0x01, false);
	room = SIZE / 2 - model->aux_offset % (SIZE / 2);
	if (room < LONGEST_SPE_RECORD || room == SIZE / 2)
		send_aux_record(model, 0);
}

static void put_fixed_record(struct model *model)
{
	for (unsigned i = 0; i < model->variant.source->record_size; i++)
		put(model,
		    model->variant.repeats ? (uint8_t)(i + 1) : (uint8_t)(1 + below(model, 100)),
		    !i);
	if (kind(model) == HEAD_COUNTER && !model->variant.copied && model->aux_offset % SIZE == 0)
		send_aux_record(model, PERF_AUX_FLAG_COLLISION);
}

/*
 * The sink copies out its newest SIZE bytes, with a barrier if it wrapped
 * (tmc_update_etr_buffer()).
 */
static void flush_sink(struct model *model)
{
	static const uint32_t barrier[] = { 0x7fffffff, 0x7fffffff, 0x7fffffff, 0x7fffffff };

	if (model->aux_offset - model->open_aux_offset <= SIZE)
		return;
	memcpy(model->truth.data + model->truth.size - SIZE, barrier, sizeof(barrier));
	model->aux_offset = model->open_aux_offset;
	for (size_t i = model->truth.size - SIZE; i < model->truth.size; i++)
		model->area[model->aux_offset++ % SIZE] = model->truth.data[i];
}

static void write_and_stop(struct model *model, uint64_t size)
{
	for (uint64_t end = model->truth.size + size; model->truth.size < end;) {
		if (model->variant.source == &intel_pt_source)
			put_pt_byte(model);
		else if (model->variant.source == &arm_spe_source)
			put_spe_record(model);
		else
			put_fixed_record(model);
	}
	if (model->variant.copied)
		flush_sink(model);
	send_aux_record(model, 0);
}

static uint64_t choose_size(struct model *model)
{
	uint64_t wrap = model->aux.wrap;
	const uint64_t sizes[] = { 0,
				   1 + below(model, 64),
				   below(model, wrap / 2),
				   below(model, wrap),
				   wrap - model->aux_offset % wrap, /* up to the very end */
				   wrap - 1 - below(model, 40),
				   wrap,
				   wrap + 1 + below(model, 40),
				   2 * wrap,
				   below(model, 6 * wrap) };

	return sizes[below(model, model->variant.normal ? 3 : COUNT_OF(sizes))];
}

static uint64_t published_head(const struct model *model)
{
	uint64_t offset = model->aux_offset % model->aux.wrap;

	if (model->variant.normal || kind(model) == HEAD_COUNTER)
		return model->aux_offset;
	return kind(model) == HEAD_WRAPPING && !offset && model->aux_offset ? SIZE : offset;
}

static void assert_tally(struct tally reported, uint64_t truth)
{
	if (reported.certainty == CERTAINTY_EXACT)
		assert_int_equal(reported.value, truth);
	else
		assert_in_range(reported.value, reported.certainty == CERTAINTY_AT_LEAST, truth);
}

static struct snapshot *take(struct model *model, const struct copy_request *request)
{
	struct snapshot *snapshot = snapshot_new();
	struct copy_range range;
	struct extent bytes;
	uint8_t *block = must_alloc(SIZE, 1);

	(void)ARRAY_ADD(snapshot->summary.buffers, snapshot->summary.buffer_count);
	head_update(&model->aux, 0, published_head(model), 0, ++model->time);
	range = copy_range_choose(&model->aux, request);
	while (copy_range_copy(&model->aux, &range, block, 1 + below(model, SIZE)))
		continue;
	bytes = extent_adopt(block, range.end - range.stream_offset);
	copy_range_add_chunks(&model->aux, &range, &bytes, &(struct chunk){ 0 }, snapshot);
	extent_release(&bytes);
	return snapshot;
}

/*
 * Checks that the chunks equal the end of what was written. Returns the stream offset where they
 * begin.
 */
static uint64_t assert_newest_bytes(const struct model *model, const struct snapshot *snapshot)
{
	uint64_t end = model->truth.size;

	for (size_t i = snapshot->chunk_count; i--;) {
		const struct extent *bytes = &snapshot->chunks[i].bytes;

		assert_in_range(bytes->size, 1, end);
		end -= bytes->size;
		assert_memory_equal(extent_memory(bytes), model->truth.data + end, bytes->size);
	}
	return end;
}

/* A gap must be flagged as a restart. Without a gap, the snapshot must start at a sync point. */
static void assert_decodable(const struct model *model, const struct snapshot *snapshot,
			     uint64_t start, bool is_cut)
{
	bool exact = snapshot->summary.buffers->lost.certainty == CERTAINTY_EXACT;
	uint64_t fresh = model->truth.size - model->saved;

	if (!snapshot->chunk_count || model->variant.repeats)
		return;
	if (start > model->saved || (kind(model) == HEAD_OFFSET && fresh >= model->aux.wrap))
		assert_true(snapshot->chunks[0].restart);
	if (model->aux.sync_period && model->aux.overwritten && exact && !is_cut && fresh >= 32 &&
	    fresh + 2 * (uint64_t)SYNC_PERIOD < SIZE)
		assert_true(model->starts.data[start]);
}

static void check_snapshot(struct model *model)
{
	struct copy_request request = { below(model, 3) ? UINT64_MAX : 64 + below(model, SIZE),
					.whole = !model->variant.normal && !below(model, 6) };
	struct snapshot *snapshot = take(model, &request);
	const struct buffer_summary *reported = snapshot->summary.buffers;
	uint64_t fresh = model->truth.size - model->saved,
		 max = min_u64(request.max, model->aux.wrap);
	bool hides_laps = model->variant.repeats && model->variant.untimed;
	uint64_t start, lead_in;

	assert_in_range(reported->bytes, 0, max);
	/*
	 * If AUX records were lost, padding is saved with the trace, so only bounds can be checked.
	 */
	if (model->variant.drops_records && kind(model) == HEAD_WRAPPING &&
	    reported->lost.certainty) {
		assert_tally(reported->lost, fresh);
		assert_in_range(reported->bytes + 300, min_u64(fresh, max), UINT64_MAX);
	} else if (!model->variant.drops_records || kind(model) != HEAD_WRAPPING ||
		   !request.whole) {
		start = assert_newest_bytes(model, snapshot);
		assert_decodable(model, snapshot, start, request.whole || request.max < SIZE + 64);
		assert_tally(
			reported->lost,
			sub_sat(start, model->saved) +
				(model->variant.copied ? 16U * !!reported->lost.certainty : 0));
		lead_in = reported->lost.certainty == CERTAINTY_EXACT ? sub_sat(model->saved, start)
								      : 0;
		if (!request.whole)
			assert_in_range(lead_in, 0, model->aux.sync_period + 32);
		if (reported->bytes &&
		    (model->variant.source != &intel_pt_source || (lead_in && !request.whole)))
			assert_true(model->starts.data[start]);
		/*
		 * Everything available is saved, except for a partial first record and the padding.
		 */
		if (!hides_laps && reported->lost.certainty != CERTAINTY_UNKNOWN)
			assert_in_range(reported->bytes + 300, min_u64(fresh, max), UINT64_MAX);
	}
	assert_tally(reported->laps,
		     (model->variant.copied ? model->truth.size : model->aux_offset) /
			     model->aux.wrap);
	model->saved = model->truth.size;
	snapshot_free(snapshot);
}

static void start(struct model *model, const struct variant *variant, unsigned seed)
{
	*model = (struct model){ .variant = *variant, .seed = seed };
	model->aux = (struct aux_state){
		.source = variant->source,
		.overwritten = !variant->normal,
		.timed = variant->source == &intel_pt_source && !variant->untimed,
		.copied = variant->copied,
		.wrap = source_wrap(variant->source, SIZE),
		.retained = source_wrap(variant->source, SIZE),
		.sync_period = variant->source == &intel_pt_source ? SYNC_PERIOD : 0,
	};
	aux_state_add_area(&model->aux, model->area, 0, -1);
	aux_state_start(&model->aux, 0);
	head_start(&model->aux);
}

static void finish(struct model *model)
{
	aux_state_free(&model->aux);
	bytes_free(&model->truth);
	bytes_free(&model->starts);
	bytes_free(&model->pending);
}

static void holds_for_all_seeds(void **state)
{
	const struct variant *variant = *state;
	struct model model;

	for (unsigned seed = 1; seed <= SEEDS; seed++) {
		start(&model, variant, seed);
		for (int step = 0; step < STEPS; step++) {
			write_and_stop(&model, choose_size(&model));
			if (!variant->copied && !below(&model, 3))
				write_and_stop(&model, choose_size(&model));
			check_snapshot(&model);
		}
		finish(&model);
	}
}

static struct tally lost_after(const struct variant *variant, uint64_t size)
{
	struct copy_request everything = { .max = UINT64_MAX };
	struct snapshot *snapshot;
	struct model model;
	struct tally lost;

	start(&model, variant, 1);
	write_and_stop(&model, 3 * (uint64_t)SIZE / 2);
	snapshot_free(take(&model, &everything));
	write_and_stop(&model, size);
	snapshot = take(&model, &everything);
	lost = snapshot->summary.buffers[0].lost;
	snapshot_free(snapshot);
	finish(&model);
	return lost;
}

/* The checks above would also pass if the result were always "unknown". */
static void is_as_certain_as_the_driver_allows(void **state)
{
	static const struct {
		struct variant variant;
		uint64_t written;
		struct tally lost;
	} cases[] = {
		{ { &intel_pt_source, .repeats = true }, SIZE / 2, { 0, CERTAINTY_EXACT } },
		{ { &intel_pt_source, .repeats = true }, SIZE + 101, { 101, CERTAINTY_AT_LEAST } },
		{ { &intel_pt_source, .repeats = true },
		  5 * SIZE + 101,
		  { 101, CERTAINTY_AT_LEAST } },
		{ { &intel_pt_source, .repeats = true }, SIZE, { 0, CERTAINTY_UNKNOWN } },
		{ { &intel_bts_source, .repeats = true }, 240, { 0, CERTAINTY_UNKNOWN } },
		{ { &cs_etm_source, .copied = false }, SIZE, { 0, CERTAINTY_EXACT } },
		{ { &cs_etm_source, .copied = false },
		  5 * SIZE + 32,
		  { 4 * SIZE + 32, CERTAINTY_EXACT } },
		{ { &cs_etm_source, .copied = true }, SIZE, { 0, CERTAINTY_EXACT } },
		{ { &cs_etm_source, .copied = true }, SIZE + 16, { 16, CERTAINTY_AT_LEAST } },
	};
	struct tally lost =
		lost_after(&(struct variant){ .source = &arm_spe_source }, 5 * (uint64_t)SIZE);

	(void)state;
	assert_int_equal(lost.certainty, CERTAINTY_EXACT);
	assert_in_range(lost.value, 4 * SIZE, 4 * SIZE + 300);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		lost = lost_after(&cases[i].variant, cases[i].written);
		assert_int_equal(lost.value, cases[i].lost.value);
		assert_int_equal(lost.certainty, cases[i].lost.certainty);
	}
}

/* The data area overflowed, so only aux_head reports the newest bytes. */
static void full_mode_keeps_trace_whose_records_were_lost(void **state)
{
	struct snapshot *snapshot;
	struct model model;

	(void)state;
	start(&model, &(struct variant){ &intel_pt_source, .normal = true }, 1);
	write_and_stop(&model, 1000);
	while (model.truth.size < 3000)
		put_pt_byte(&model);
	head_records_lost(&model.aux, 0);
	snapshot = take(&model, &(struct copy_request){ .max = UINT64_MAX });
	assert_int_equal(assert_newest_bytes(&model, snapshot), 0);
	assert_int_equal(snapshot->summary.buffers->lost.certainty, CERTAINTY_UNKNOWN);
	snapshot_free(snapshot);
	finish(&model);
}

/* perf's default PSB period is 16K, so a canary of a few K would seldom contain a timestamp. */
static void the_canary_spans_several_sync_periods(void **state)
{
	static uint8_t area[256 * KIB];
	struct aux_state aux = { &intel_pt_source, .overwritten = true, .wrap = sizeof(area),
				 .retained = sizeof(area), .sync_period = 16 * KIB };

	(void)state;
	aux_state_add_area(&aux, area, 0, -1);
	aux_state_start(&aux, 0);
	head_start(&aux);
	area[sizeof(area) - 2 * aux.sync_period] = 1;
	head_update(&aux, 0, 100, 0, 1);
	assert_int_equal(aux.written, sizeof(area) + 100);
	aux_state_free(&aux);
}

/* Real PT pads with runs of zeros, which look like memory that was never written. */
static void padding_does_not_hide_a_lap(void **state)
{
	(void)state;
	for (uint64_t zeros = 1; zeros <= 64; zeros++) {
		struct model model;

		start(&model, &(struct variant){ .source = &intel_pt_source }, 1);
		write_and_stop(&model, 2 * (uint64_t)SIZE - zeros);
		memset(model.area + SIZE - zeros, 0, zeros);
		head_update(&model.aux, 0, published_head(&model), 0, ++model.time);
		assert_int_not_equal(aux_state_lost(&model.aux, 0).certainty, CERTAINTY_EXACT);
		finish(&model);
	}
}

#define PROPERTY(title, ...)                                                                       \
	{                                                                                          \
		.name = (title), .test_func = holds_for_all_seeds,                                 \
		.initial_state = &(struct variant){ __VA_ARGS__ },                                 \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		PROPERTY("pt", .source = &intel_pt_source),
		PROPERTY("pt in a loop", .source = &intel_pt_source, .repeats = true),
		PROPERTY("pt in a loop, untimed", .source = &intel_pt_source, .repeats = true,
			 .untimed = true),
		PROPERTY("pt, losing records", .source = &intel_pt_source, .drops_records = true),
		PROPERTY("pt, full mode", .source = &intel_pt_source, .normal = true),
		PROPERTY("bts", .source = &intel_bts_source),
		PROPERTY("bts in a loop", .source = &intel_bts_source, .repeats = true,
			 .untimed = true),
		PROPERTY("spe", .source = &arm_spe_source),
		PROPERTY("spe, losing records", .source = &arm_spe_source, .drops_records = true),
		PROPERTY("spe, full mode", .source = &arm_spe_source, .normal = true),
		PROPERTY("trbe", .source = &cs_etm_source),
		PROPERTY("trbe, losing records", .source = &cs_etm_source, .drops_records = true),
		PROPERTY("etr", .source = &cs_etm_source, .copied = true),
		cmocka_unit_test(full_mode_keeps_trace_whose_records_were_lost),
		cmocka_unit_test(the_canary_spans_several_sync_periods),
		cmocka_unit_test(padding_does_not_hide_a_lap),
		cmocka_unit_test(is_as_certain_as_the_driver_allows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
