/* Sampled stacks in snapshot mode: the kernel writes the area backwards, over its oldest records.
 */
#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "capture/buffer/buffer.h"

struct backward {
	uint64_t saved;
};

/* The head counts down from 0. */
static uint64_t written(const struct buffer *buffer)
{
	return -pages_data_head(&buffer->event_mmaps[0]->samples);
}

static void start(struct buffer *buffer)
{
	buffer->state = must_alloc(1, sizeof(struct backward));
	rate_meter_start(&buffer->meter, buffer->size, buffer_now(buffer));
}

static void after_drain(struct buffer *buffer)
{
	rate_meter_note(&buffer->meter, buffer_now(buffer), written(buffer));
}

static void read_gauge(struct buffer *buffer, uint64_t max, struct reading *reading)
{
	const struct backward *state = buffer->state;

	reading->method = GAUGE_COUNTED;
	buffer_read_count(buffer, written(buffer), state->saved, max, reading);
}

static void reverse(uint64_t *words, uint64_t count)
{
	for (uint64_t i = 0; i < count / 2; i++) {
		uint64_t word = words[i];

		words[i] = words[count - 1 - i];
		words[count - 1 - i] = word;
	}
}

/*
 * Turns the whole records among SIZE bytes round in place, each by itself and then all together.
 * The kernel makes every record a whole number of words.
 */
static struct extent oldest_first(uint64_t *words, uint64_t size)
{
	struct record record;
	uint64_t count = 0;

	while (record_at((const uint8_t *)(words + count), size - count * sizeof(*words),
			 &record) &&
	       record.size % sizeof(*words) == 0) {
		reverse(words + count, record.size / sizeof(*words));
		count += record.size / sizeof(*words);
	}
	reverse(words, count);
	return extent_adopt(words, count * sizeof(*words));
}

/*
 * Sampling goes on during the copy, so that no sample is dropped. What the writer has reached by
 * the end of it is given up, with room for a record that it has begun and not yet published.
 */
static bool take(struct buffer *buffer, const struct copy_request *request,
		 const struct chunk *model, struct snapshot *snapshot, struct error *err)
{
	struct backward *state = buffer->state;
	uint64_t total = written(buffer), unpublished = buffer->plan->largest_sample;
	uint64_t size = min_u64(request->whole ? total : total - state->saved,
				min_u64(request->max, buffer->size));
	uint64_t *copy = malloc(size + 1);
	struct extent records;

	if (!copy)
		return fail_errno(err, ENOMEM, "cannot copy %s of samples", format_size(size).text);
	pages_read_data(&buffer->event_mmaps[0]->samples, -total, copy, size);
	size = min_u64(size, sub_sat(buffer->size, written(buffer) - total + unpublished));
	records = oldest_first(copy, size);
	buffer_deliver_records(buffer, records, total - records.size, state->saved, model,
			       snapshot);
	state->saved = total;
	return true;
}

const struct buffer_kind backward_buffer_kind = {
	.start = start,
	.after_drain = after_drain,
	.read = read_gauge,
	.take = take,
};
