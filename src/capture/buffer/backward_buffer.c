/*
 * The buffer for sampled stacks in snapshot mode. The kernel writes the data area backwards, over
 * its oldest records.
 */
#include <errno.h>
#include <stdlib.h>

#include "capture/buffer/buffer.h"

/* With write_backward, data_head counts down from 0 (__perf_output_begin()). */
static uint64_t written(const struct buffer *buffer)
{
	return -pages_data_head(&buffer->mmaps[0]->samples);
}

static void start(struct buffer *buffer)
{
	rate_meter_start(&buffer->meter, buffer->size, buffer_now(buffer));
}

static void after_drain(struct buffer *buffer)
{
	rate_meter_note(&buffer->meter, buffer_now(buffer), written(buffer));
}

static void read_gauge(struct buffer *buffer, uint64_t max, struct reading *reading)
{
	reading->method = GAUGE_COUNTED;
	buffer_read_count(buffer, written(buffer), buffer->saved_end, max, reading);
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
 * Reorders the complete records among SIZE bytes in place, by reversing the words of each record
 * and then all the words. The kernel pads every record to a multiple of 8 bytes.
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
 * Sampling continues during the copy, so that no sample is dropped. Afterwards, discard what the
 * kernel overwrote meanwhile, plus room for one record that it may have begun but not published.
 */
static bool take(struct buffer *buffer, const struct copy_request *request,
		 const struct chunk *model, struct snapshot *snapshot, struct error *err)
{
	uint64_t total = written(buffer), unpublished = buffer->plan->largest_sample;
	uint64_t size = min_u64(request->whole ? total : total - buffer->saved_end,
				min_u64(request->max, buffer->size));
	uint64_t *copy = malloc(size + 1);
	struct extent records;

	if (!copy)
		return fail_errno(err, ENOMEM, "cannot copy %s of samples", format_size(size).text);
	pages_read_data(&buffer->mmaps[0]->samples, -total, copy, size);
	size = min_u64(size, sub_sat(buffer->size, written(buffer) - total + unpublished));
	records = oldest_first(copy, size);
	buffer_deliver_records(buffer, records, total - records.size, model, snapshot);
	return true;
}

const struct buffer_kind backward_buffer_kind = {
	.start = start,
	.after_drain = after_drain,
	.read = read_gauge,
	.take = take,
};
