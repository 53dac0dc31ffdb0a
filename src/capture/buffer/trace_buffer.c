/* Hardware trace in an AUX area, or in the areas of all the CPUs that share a sink. */
#include "capture/buffer/trace_buffer.h"

#include <errno.h>

#include "base/memory.h"
#include "capture/buffer/head.h"

#define WARMING_STEP (256 * KIB)
#define RETRY_NS NS_PER_S
#define SHORTEST_POLL_NS (NS_PER_MS / 2)
#define FIRST_POLL_NS (2 * NS_PER_MS)
#define LONGEST_POLL_NS (50 * NS_PER_MS)

enum {
	FULL_MARGIN = 64 /* with less room than this, a driver gives up without a record */
};

static void start(struct buffer *buffer)
{
	const struct plan *plan = buffer->plan;
	const struct event *event = &plan->list.events[buffer->event_mmaps[0]->trace];
	const struct source *source = plan->source;
	struct trace_buffer *trace = must_alloc(1, sizeof(*trace));
	struct aux_state *aux_state = &trace->aux_state;
	uint64_t area_size = buffer->event_mmaps[0]->records.aux_size;

	aux_state->source = source;
	aux_state->overwritten = plan->mode == MODE_SNAPSHOT && !plan_keeps_half(plan);
	aux_state->timed = source->timed && source->timed(event);
	aux_state->copied = plan->sink.copies;
	aux_state->wrap = aux_state->overwritten ? source_wrap(source, area_size) : area_size;
	aux_state->reach = min_u64(aux_state->wrap, buffer->size);
	aux_state->sync_period = source->sync_period ? source->sync_period(event) : 0;
	for (size_t i = 0; i < buffer->event_mmap_count; i++)
		aux_state_add_area(aux_state, buffer->event_mmaps[i]->records.aux,
				   buffer->event_mmaps[i]->cpu, buffer->event_mmaps[i]->tid);
	aux_state_start(aux_state, buffer_now(buffer));
	head_start(aux_state);
	trace_gauge_start(&trace->gauge, buffer, aux_state);
	rate_meter_start(&buffer->meter, aux_state->reach, aux_state->time_ns);
	trace->poll_ns = FIRST_POLL_NS;
	buffer->state = trace;
}

static void free_state(struct buffer *buffer)
{
	struct trace_buffer *trace = buffer->state;

	copy_buffer_free(&trace->copy_buffer);
	live_copy_free(&trace->live_copy);
	trace_gauge_free(&trace->gauge);
	aux_state_free(&trace->aux_state);
}

static bool follow(struct buffer *buffer, const struct event_mmap *event_mmap,
		   const struct record *record, uint64_t time_ns)
{
	struct trace_buffer *trace = buffer->state;
	struct aux_state *aux_state = &trace->aux_state;
	uint64_t written = aux_state->written, unseen = aux_state->unseen;
	bool blind = aux_state->areas[event_mmap->area].blind;
	struct aux_record aux;

	if (record->type == PERF_RECORD_LOST)
		head_lose_records(aux_state, event_mmap->area);
	if (record->type != PERF_RECORD_AUX || !record_read_aux(record, &aux))
		return false;
	head_follow_record(aux_state, event_mmap->area, &aux, time_ns);
	trace->stopped |= (aux.flags & PERF_AUX_FLAG_TRUNCATED) != 0;
	if (aux_state->written > written)
		trace_gauge_follow(&trace->gauge, time_ns,
				   !blind && aux_state->unseen == unseen &&
					   aux.size <= aux_state->wrap);
	return false;
}

static bool is_polled(const struct trace_buffer *trace)
{
	return trace->aux_state.copied && !trace->aux_state.overwritten;
}

static void before_drain(struct buffer *buffer, bool watched)
{
	struct trace_buffer *trace = buffer->state;
	bool gauged = watched && trace->gauge.method == GAUGE_PUBLISH;

	if (!buffer->on || !(gauged || is_polled(trace))) {
		buffer->due_ns = UNKNOWN;
		return;
	}
	if (!buffer->frozen_ns) {
		buffer->due_ns = buffer->due_ns == UNKNOWN ? buffer_now(buffer) : buffer->due_ns;
		/* Sinks are emptied all at once, by whoever has frozen them. */
		if (trace->aux_state.copied || buffer_now(buffer) < buffer->due_ns)
			return;
	}
	if (gauged) {
		trace_gauge_before_drain(&trace->gauge);
	} else {
		buffer_thaw(buffer);
		trace->polled = true;
	}
}

/* Aims to find the sink an eighth full, which leaves room for a late poll and for a burst. */
static void plan_next_poll(struct buffer *buffer, struct trace_buffer *trace)
{
	uint64_t gained = trace->aux_state.written - trace->polled_at,
		 aim = trace->aux_state.capacity / 8;
	uint64_t wait_ns =
		gained > aim / 2 ? scale(trace->poll_ns, aim, gained) : 2 * trace->poll_ns;

	trace->poll_ns = min_u64(max_u64(wait_ns, SHORTEST_POLL_NS), LONGEST_POLL_NS);
	trace->polled_at = trace->aux_state.written;
	trace->polled = false;
	buffer->due_ns = buffer_now(buffer) + trace->poll_ns;
}

/* A driver that stops again before it has written anything is tried only now and then. */
static void restart_driver(struct buffer *buffer, struct trace_buffer *trace)
{
	uint64_t now_ns = buffer_now(buffer);
	bool in_vain = trace->restarted_ns && trace->restarted_at == trace->aux_state.written;
	bool has_room =
		buffer->plan->mode != MODE_FULL ||
		trace->aux_state.written - trace->aux_state.saved < trace->aux_state.wrap / 2;

	buffer->stalled = trace->stopped && (in_vain || !has_room);
	if (!trace->stopped || !has_room || (in_vain && now_ns - trace->restarted_ns < RETRY_NS))
		return;
	trace->stopped = false;
	trace->restarted_ns = now_ns;
	trace->restarted_at = trace->aux_state.written;
	buffer_freeze(buffer);
	buffer_thaw(buffer);
}

/* Where nothing is overwritten: notices a full area, and frees all but the newest BEHIND bytes. */
static void free_room(struct buffer *buffer, struct trace_buffer *trace, uint64_t behind)
{
	struct aux_state *aux_state = &trace->aux_state;

	for (size_t i = 0; i < buffer->event_mmap_count; i++) {
		const struct event_pages *pages = &buffer->event_mmaps[i]->records;
		uint64_t tail = pages->control->aux_tail;

		if (pages_aux_head(pages) - tail + FULL_MARGIN > aux_state->wrap && !trace->stopped)
			trace->stopped = aux_state->doubt = true;
		pages_free_aux(pages, max_u64(tail, sub_sat(aux_state->areas[i].head, behind)));
	}
}

static void after_drain(struct buffer *buffer)
{
	struct trace_buffer *trace = buffer->state;

	trace_gauge_after_drain(&trace->gauge);
	if (trace->polled)
		plan_next_poll(buffer, trace);
	if (!trace->aux_state.overwritten && buffer->plan->mode == MODE_SNAPSHOT)
		free_room(buffer, trace, trace->aux_state.reach);
	restart_driver(buffer, trace);
}

static uint64_t ready(const struct buffer *buffer)
{
	const struct trace_buffer *trace = buffer->state;

	return trace->aux_state.written - trace->aux_state.saved;
}

static void read_gauge(struct buffer *buffer, uint64_t max, struct reading *reading)
{
	struct trace_buffer *trace = buffer->state;

	reading->size = trace->aux_state.reach;
	trace_gauge_look(&trace->gauge);
	trace_gauge_read(&trace->gauge, max, reading);
}

static bool warm(struct buffer *buffer, uint64_t max)
{
	struct trace_buffer *trace = buffer->state;
	uint64_t size = min_u64(max, trace->aux_state.reach);

	if (!trace->aux_state.overwritten)
		return false;
	if (trace->touched < trace->aux_state.wrap) {
		for (size_t i = 0; i < buffer->event_mmap_count; i++)
			pages_touch_aux(&buffer->event_mmaps[i]->records, trace->touched,
					WARMING_STEP);
		trace->touched += WARMING_STEP;
		return true;
	}
	if (trace->copy_buffer.warm >= size ||
	    !copy_buffer_reserve(&trace->copy_buffer, trace->aux_state.reach))
		return false;
	copy_buffer_prefault(&trace->copy_buffer,
			     min_u64(size, trace->copy_buffer.warm + WARMING_STEP));
	return true;
}

void trace_buffer_settle(struct buffer *buffer)
{
	struct trace_buffer *trace = buffer->state;
	struct aux_state *aux_state = &trace->aux_state;
	uint64_t now_ns = buffer_now(buffer), before;

	if (trace->gauge.method == GAUGE_TIMESTAMPS)
		trace_gauge_look(&trace->gauge);
	before = max_u64(trace->gauge.aux_offset, aux_state->areas[0].head);
	for (size_t i = 0; i < buffer->event_mmap_count; i++)
		head_settle(aux_state, i, pages_aux_head(&buffer->event_mmaps[i]->records),
			    trace->gauge.aux_offset, now_ns);
	trace_gauge_settle(&trace->gauge, aux_state->areas[0].head < before + aux_state->wrap &&
						  !(aux_state->doubt && !trace->gauge.measured));
}

bool trace_buffer_choose(struct buffer *buffer, const struct copy_request *request)
{
	struct trace_buffer *trace = buffer->state;

	trace->copy_range = copy_range_choose(&trace->aux_state, request);
	buffer->cut_ns = buffer_now(buffer);
	return copy_buffer_reserve(&trace->copy_buffer,
				   trace->copy_range.end - trace->copy_range.stream_offset);
}

/* Where nothing is overwritten, the copy needs neither a stop nor a proof. */
static bool copy_protected(struct buffer *buffer, const struct copy_request *request)
{
	struct trace_buffer *trace = buffer->state;

	trace_buffer_settle(buffer);
	if (!trace_buffer_choose(buffer, request))
		return false;
	copy_range_copy(&trace->aux_state, &trace->copy_range, trace->copy_buffer.bytes,
			UINT64_MAX);
	if (buffer->plan->mode == MODE_FULL)
		free_room(buffer, trace, 0);
	return true;
}

/* The first timestamp tells better than the ledger when the saved trace began. */
static void date_trace(const struct buffer *buffer, const struct aux_state *aux_state,
		       const struct chunk *chunk, struct buffer_summary *summary)
{
	uint64_t window = min_u64(chunk->bytes.size, 4 * aux_state->sync_period), ticks;
	size_t at;

	if (aux_state->timed && aux_state->overwritten && buffer->clock->conversion.has_zero &&
	    aux_state->source->first_timestamp(extent_memory(&chunk->bytes), window, &at, &ticks)) {
		/* A packet holds only the low 56 bits of the counter. */
		ticks |= chunk->reference >> 56 << 56;
		ticks = ticks_to_ns(&buffer->clock->conversion, ticks);
		if (ticks <= chunk->time_ns)
			summary->from_ns = ticks;
	}
}

static bool take(struct buffer *buffer, const struct copy_request *request,
		 const struct chunk *model, struct snapshot *snapshot, struct error *err)
{
	struct buffer_summary *summary = &snapshot->summary.buffers[model->buffer];
	size_t first_chunk = snapshot->chunk_count;
	struct trace_buffer *trace = buffer->state;
	struct aux_state *aux_state = &trace->aux_state;
	const struct copy_range *copy_range = &trace->copy_range;
	struct extent bytes;

	if (aux_state->overwritten ? !trace->chosen : !copy_protected(buffer, request))
		return fail_errno(err, ENOMEM, "cannot copy %s of trace",
				  format_size(copy_range->end - copy_range->stream_offset).text);
	bytes = copy_buffer_detach(&trace->copy_buffer,
				   copy_range->end - copy_range->stream_offset);
	copy_range_add_chunks(aux_state, copy_range, &bytes, model, snapshot);
	extent_release(&bytes);
	summary->holds_ns = trace_gauge_holds(&trace->gauge);
	if (snapshot->chunk_count > first_chunk)
		date_trace(buffer, aux_state, &snapshot->chunks[first_chunk], summary);
	return true;
}

const struct buffer_kind trace_buffer_kind = {
	.start = start,
	.free = free_state,
	.follow = follow,
	.before_drain = before_drain,
	.after_drain = after_drain,
	.warm = warm,
	.ready = ready,
	.read = read_gauge,
	.take = take,
};
