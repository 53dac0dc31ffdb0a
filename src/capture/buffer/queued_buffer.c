/*
 * The buffer for samples that are drained from the kernel into memory: AUX samples, and sampled
 * stacks in full mode.
 */
#include "base/memory.h"
#include "capture/buffer/buffer.h"
#include "capture/plan/plan_memory.h"

enum {
	SMALLEST_RECORD = 16
};

struct queued {
	struct history history;
	bool loss_inexact; /* the kernel may have dropped records since the last snapshot */
};

static void start(struct buffer *buffer)
{
	struct queued *state = must_alloc(1, sizeof(*state));

	state->history.capacity = plan_history_size(buffer->plan, buffer->size);
	buffer->state = state;
	rate_meter_start(&buffer->meter, state->history.capacity, buffer_now(buffer));
}

static void free_state(struct buffer *buffer)
{
	history_free(&((struct queued *)buffer->state)->history);
}

static bool handle_record(struct buffer *buffer, const struct event_mmap *mmap,
			  const struct record *record, uint64_t time_ns)
{
	struct queued *state = buffer->state;
	struct record dropped;

	(void)mmap;
	(void)time_ns;
	state->loss_inexact |= record->type == PERF_RECORD_LOST;
	if (record->type == PERF_RECORD_LOST ||
	    (buffer->plan->source && record->type != PERF_RECORD_SAMPLE))
		return false;
	history_add(&state->history, record);
	while (history_overflow(&state->history, &dropped))
		continue;
	return true;
}

static void after_drain(struct buffer *buffer)
{
	rate_meter_note(&buffer->meter, buffer_now(buffer),
			((struct queued *)buffer->state)->history.written);
}

static uint64_t ready(const struct buffer *buffer)
{
	const struct queued *state = buffer->state;

	return state->history.written - buffer->saved_end;
}

/* A LOST record gives the number of dropped records but not their sizes (__perf_output_begin()). */
static struct tally undrained(const struct buffer *buffer)
{
	const struct queued *state = buffer->state;
	uint64_t count = buffer->fresh_flags.lost_records;

	return tally_of(count * SMALLEST_RECORD,
			count || state->loss_inexact ? CERTAINTY_AT_LEAST : CERTAINTY_EXACT);
}

static void read_gauge(struct buffer *buffer, uint64_t max, struct reading *reading)
{
	const struct queued *state = buffer->state;

	reading->method = GAUGE_COUNTED;
	reading->size = state->history.capacity;
	buffer_read_count(buffer, state->history.written, buffer->saved_end, max, reading);
	reading->lost = tally_add(reading->lost, undrained(buffer));
}

static bool take(struct buffer *buffer, const struct copy_request *request,
		 const struct chunk *model, struct snapshot *snapshot, struct error *err)
{
	struct buffer_summary *summary = &snapshot->summary.buffers[model->buffer];
	struct queued *state = buffer->state;
	const struct history *history = &state->history;
	uint64_t stream_offset =
		request->whole ? history->oldest : max_u64(history->oldest, buffer->saved_end);
	struct extent records;
	struct record record;

	while (history->written - stream_offset > request->max &&
	       history_at(history, stream_offset, &record))
		stream_offset += record.size;
	if (!history_copy(history, stream_offset, &records, err))
		return false;
	buffer_deliver_records(buffer, records, stream_offset, model, snapshot);
	summary->lost = tally_add(summary->lost, undrained(buffer));
	state->loss_inexact &= request->peeks;
	return true;
}

const struct buffer_kind queued_buffer_kind = {
	.start = start,
	.free = free_state,
	.handle_record = handle_record,
	.after_drain = after_drain,
	.ready = ready,
	.read = read_gauge,
	.take = take,
};
