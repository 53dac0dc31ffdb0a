/*
 * The buffer for hardware trace in an AUX area, or in the areas of all the CPUs that share a sink.
 */
#include "capture/buffer/trace_buffer.h"

#include <errno.h>

#include "base/memory.h"
#include "capture/buffer/head.h"

#define PREFAULT_STEP (256 * KIB)
#define RETRY_NS NS_PER_S
#define SHORTEST_POLL_NS (NS_PER_MS / 2)
#define FIRST_POLL_NS (2 * NS_PER_MS)
#define LONGEST_POLL_NS (50 * NS_PER_MS)

enum {
	FULL_MARGIN = 64 /* with less room, a driver may stop without an AUX record */
};

static void start(struct buffer *buffer)
{
	const struct plan *plan = buffer->plan;
	const struct event *event = &plan->list.events[buffer->mmaps[0]->trace];
	const struct source *source = plan->source;
	struct trace_buffer *trace = must_alloc(1, sizeof(*trace));
	struct aux_state *aux = &trace->aux;
	uint64_t area_size = buffer->mmaps[0]->records.aux_size;

	aux->source = source;
	aux->overwritten = plan->mode == MODE_SNAPSHOT && !plan_keeps_half(plan);
	aux->timed = source->timed && source->timed(event);
	aux->copied = plan->sink.copies;
	aux->wrap = aux->overwritten ? source_wrap(source, area_size) : area_size;
	aux->retained = min_u64(aux->wrap, buffer->size);
	aux->sync_period = source->sync_period ? source->sync_period(event) : 0;
	for (size_t i = 0; i < buffer->mmap_count; i++)
		aux_state_add_area(aux, buffer->mmaps[i]->records.aux, buffer->mmaps[i]->cpu,
				   buffer->mmaps[i]->tid);
	aux_state_start(aux, buffer_now(buffer));
	head_start(aux);
	live_copy_start(&trace->live, aux);
	trace_gauge_start(&trace->gauge, buffer, aux);
	rate_meter_start(&buffer->meter, aux->retained, aux->time_ns);
	trace->poll_ns = FIRST_POLL_NS;
	buffer->state = trace;
}

static void free_state(struct buffer *buffer)
{
	struct trace_buffer *trace = buffer->state;

	copy_buffer_free(&trace->copy_buffer);
	live_copy_free(&trace->live);
	trace_gauge_free(&trace->gauge);
	aux_state_free(&trace->aux);
}

static bool handle_record(struct buffer *buffer, const struct event_mmap *mmap,
			  const struct record *record, uint64_t time_ns)
{
	struct trace_buffer *trace = buffer->state;
	struct aux_state *aux = &trace->aux;
	uint64_t written = aux->written, sink_lost = aux->sink_lost;
	bool records_lost = aux->areas[mmap->area].records_lost;
	struct aux_record update;

	if (buffer->plan->inherit)
		sideband_track_running(&trace->running, record);
	if (record->type == PERF_RECORD_LOST)
		head_records_lost(aux, mmap->area);
	if (record->type != PERF_RECORD_AUX || !record_read_aux(record, &update))
		return false;
	head_handle_record(aux, mmap->area, &update, time_ns);
	trace->stopped |= (update.flags & PERF_AUX_FLAG_TRUNCATED) != 0;
	if (aux->written > written)
		trace_gauge_count(&trace->gauge, time_ns,
				  !records_lost && aux->sink_lost == sink_lost &&
					  update.size <= aux->wrap);
	return false;
}

/*
 * An ETR or ETF raises no interrupt. Its trace is copied out only when the event stops
 * (tmc_update_etr_buffer(), tmc_update_etf_buffer()).
 */
static bool is_polled(const struct trace_buffer *trace)
{
	return trace->aux.copied && !trace->aux.overwritten;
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
		/* Sinks are flushed all together, so wait until the caller has frozen them. */
		if (trace->aux.copied || buffer_now(buffer) < buffer->due_ns)
			return;
	}
	if (gauged) {
		trace_gauge_before_drain(&trace->gauge);
	} else {
		buffer_thaw(buffer);
		trace->polled = true;
	}
}

/*
 * Times the next poll so that the sink is one eighth full, which leaves room for a late poll or a
 * burst.
 */
static void plan_next_poll(struct buffer *buffer, struct trace_buffer *trace)
{
	uint64_t gained = trace->aux.written - trace->polled_at, aim = trace->aux.capacity / 8;
	uint64_t wait_ns =
		gained > aim / 2 ? scale(trace->poll_ns, aim, gained) : 2 * trace->poll_ns;

	trace->poll_ns = min_u64(max_u64(wait_ns, SHORTEST_POLL_NS), LONGEST_POLL_NS);
	trace->polled_at = trace->aux.written;
	trace->polled = false;
	buffer->due_ns = buffer_now(buffer) + trace->poll_ns;
}

/*
 * After TRUNCATED the event needs a disable as well as an enable, because Linux 6.12 never queues
 * its own disable (perf_aux_output_end()). If the last restart produced no trace, as with a busy
 * sink (etm_event_start()), retry only once a second.
 */
static void restart_driver(struct buffer *buffer, struct trace_buffer *trace)
{
	uint64_t now_ns = buffer_now(buffer);
	bool no_progress = trace->restarted_ns && trace->restarted_at == trace->aux.written;
	bool has_room = buffer->plan->mode != MODE_FULL ||
			trace->aux.written - trace->aux.saved < trace->aux.wrap / 2;

	buffer->stalled = trace->stopped && (no_progress || !has_room);
	if (!trace->stopped || !has_room ||
	    (no_progress && now_ns - trace->restarted_ns < RETRY_NS))
		return;
	trace->stopped = false;
	trace->restarted_ns = now_ns;
	trace->restarted_at = trace->aux.written;
	buffer_freeze(buffer);
	buffer_thaw(buffer);
}

/*
 * Without overwrite mode: frees all but the newest BEHIND bytes. It also detects a full area, for
 * which perf_aux_output_begin() stops the trace without sending a record.
 */
static void free_room(struct buffer *buffer, struct trace_buffer *trace, uint64_t behind)
{
	struct aux_state *aux = &trace->aux;

	for (size_t i = 0; i < buffer->mmap_count; i++) {
		const struct event_pages *pages = &buffer->mmaps[i]->records;
		uint64_t tail = pages->control->aux_tail;

		if (pages_aux_head(pages) - tail + FULL_MARGIN > aux->wrap && !trace->stopped)
			trace->stopped = aux->loss_inexact = true;
		pages_free_aux(pages, max_u64(tail, sub_sat(aux->areas[i].head, behind)));
	}
}

static void after_drain(struct buffer *buffer)
{
	struct trace_buffer *trace = buffer->state;

	trace_gauge_after_drain(&trace->gauge);
	if (trace->polled)
		plan_next_poll(buffer, trace);
	if (!trace->aux.overwritten && buffer->plan->mode == MODE_SNAPSHOT)
		free_room(buffer, trace, trace->aux.retained);
	restart_driver(buffer, trace);
}

static uint64_t ready(const struct buffer *buffer)
{
	const struct trace_buffer *trace = buffer->state;

	return trace->aux.written - trace->aux.saved;
}

static void read_gauge(struct buffer *buffer, uint64_t max, struct reading *reading)
{
	struct trace_buffer *trace = buffer->state;

	reading->size = trace->aux.retained;
	trace_gauge_locate(&trace->gauge);
	trace_gauge_read(&trace->gauge, max, reading);
}

static bool prefault(struct buffer *buffer, uint64_t max)
{
	struct trace_buffer *trace = buffer->state;
	uint64_t size = min_u64(max, trace->aux.retained);

	if (!trace->aux.overwritten)
		return false;
	if (trace->touched < trace->aux.wrap) {
		for (size_t i = 0; i < buffer->mmap_count; i++)
			pages_touch_aux(&buffer->mmaps[i]->records, trace->touched, PREFAULT_STEP);
		trace->touched += PREFAULT_STEP;
		return true;
	}
	if (trace->copy_buffer.faulted >= size ||
	    !copy_buffer_reserve(&trace->copy_buffer, trace->aux.retained))
		return false;
	copy_buffer_prefault(&trace->copy_buffer,
			     min_u64(size, trace->copy_buffer.faulted + PREFAULT_STEP));
	return true;
}

void trace_buffer_update_head(struct buffer *buffer)
{
	struct trace_buffer *trace = buffer->state;
	struct aux_state *aux = &trace->aux;
	uint64_t now_ns = buffer_now(buffer), before;

	if (trace->gauge.method == GAUGE_TIMESTAMPS)
		trace_gauge_locate(&trace->gauge);
	before = max_u64(trace->gauge.aux_offset, aux->areas[0].head);
	for (size_t i = 0; i < buffer->mmap_count; i++)
		head_update(aux, i, pages_aux_head(&buffer->mmaps[i]->records),
			    trace->gauge.aux_offset, now_ns);
	trace_gauge_update(&trace->gauge, aux->areas[0].head < before + aux->wrap &&
						  !(aux->loss_inexact && !trace->gauge.measured));
}

bool trace_buffer_choose(struct buffer *buffer, const struct copy_request *request)
{
	struct trace_buffer *trace = buffer->state;

	trace->range = copy_range_choose(&trace->aux, request);
	buffer->end_ns = buffer_now(buffer);
	return copy_buffer_reserve(&trace->copy_buffer,
				   trace->range.end - trace->range.stream_offset);
}

/*
 * Without overwrite mode the kernel protects unread bytes, so the copy needs no stop or validation.
 */
static bool copy_protected(struct buffer *buffer, const struct copy_request *request)
{
	struct trace_buffer *trace = buffer->state;

	trace_buffer_update_head(buffer);
	if (!trace_buffer_choose(buffer, request))
		return false;
	copy_range_copy(&trace->aux, &trace->range, trace->copy_buffer.bytes, UINT64_MAX);
	if (buffer->plan->mode == MODE_FULL)
		free_room(buffer, trace, 0);
	return true;
}

/* The first timestamp in the trace gives its start time more accurately than the AUX state does. */
static void set_start_time(const struct buffer *buffer, const struct aux_state *aux,
			   const struct chunk *chunk, struct buffer_summary *summary)
{
	uint64_t window = min_u64(chunk->bytes.size, 4 * aux->sync_period), ticks;
	size_t at;

	if (aux->timed && aux->overwritten && buffer->clock->conversion.has_zero &&
	    aux->source->first_timestamp(extent_memory(&chunk->bytes), window, &at, &ticks)) {
		/* A TSC packet holds only the low 56 bits of the counter. */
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
	struct aux_state *aux = &trace->aux;
	const struct copy_range *range = &trace->range;
	struct extent bytes;

	if (aux->overwritten ? !trace->chosen : !copy_protected(buffer, request))
		return fail_errno(err, ENOMEM, "cannot copy %s of trace",
				  format_size(range->end - range->stream_offset).text);
	bytes = copy_buffer_detach(&trace->copy_buffer, range->end - range->stream_offset);
	copy_range_add_chunks(aux, range, &bytes, model, snapshot);
	extent_release(&bytes);
	summary->holds_ns = trace_gauge_holds(&trace->gauge);
	if (snapshot->chunk_count > first_chunk)
		set_start_time(buffer, aux, &snapshot->chunks[first_chunk], summary);
	return true;
}

const struct buffer_kind trace_buffer_kind = {
	.start = start,
	.free = free_state,
	.handle_record = handle_record,
	.before_drain = before_drain,
	.after_drain = after_drain,
	.prefault = prefault,
	.ready = ready,
	.read = read_gauge,
	.take = take,
};
