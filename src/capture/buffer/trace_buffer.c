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
	const struct event *event = &plan->list.events[buffer->taps[0]->trace];
	const struct source *source = plan->source;
	struct trace_buffer *trace = must_alloc(1, sizeof(*trace));
	struct ledger *ledger = &trace->ledger;
	uint64_t area_size = buffer->taps[0]->records.aux_size;

	ledger->source = source;
	ledger->overwritten = plan->mode == MODE_SNAPSHOT && !plan_keeps_half(plan);
	ledger->timed = source->timed && source->timed(event);
	ledger->copied = plan->sink.copies;
	ledger->wrap = ledger->overwritten ? source_wrap(source, area_size) : area_size;
	ledger->reach = min_u64(ledger->wrap, buffer->size);
	ledger->sync_period = source->sync_period ? source->sync_period(event) : 0;
	for (size_t i = 0; i < buffer->tap_count; i++)
		ledger_add_area(ledger, buffer->taps[i]->records.aux, buffer->taps[i]->cpu,
				buffer->taps[i]->tid);
	ledger_start(ledger, buffer_now(buffer));
	head_start(ledger);
	trace_gauge_start(&trace->gauge, buffer, ledger);
	meter_start(&buffer->meter, ledger->reach, ledger->time_ns);
	trace->poll_ns = FIRST_POLL_NS;
	buffer->state = trace;
}

static void free_state(struct buffer *buffer)
{
	struct trace_buffer *trace = buffer->state;

	spare_free(&trace->spare);
	race_free(&trace->race);
	trace_gauge_free(&trace->gauge);
	ledger_free(&trace->ledger);
}

static bool follow(struct buffer *buffer, const struct tap *tap, const struct record *record,
		   uint64_t time_ns)
{
	struct trace_buffer *trace = buffer->state;
	struct ledger *ledger = &trace->ledger;
	uint64_t written = ledger->written, unseen = ledger->unseen;
	bool blind = ledger->areas[tap->area].blind;
	struct aux_record aux;

	if (record->type == PERF_RECORD_LOST)
		head_lose_records(ledger, tap->area);
	if (record->type != PERF_RECORD_AUX || !record_read_aux(record, &aux))
		return false;
	head_follow_record(ledger, tap->area, &aux, time_ns);
	trace->stopped |= (aux.flags & PERF_AUX_FLAG_TRUNCATED) != 0;
	if (ledger->written > written)
		trace_gauge_follow(&trace->gauge, time_ns,
				   !blind && ledger->unseen == unseen && aux.size <= ledger->wrap);
	return false;
}

static bool is_polled(const struct trace_buffer *trace)
{
	return trace->ledger.copied && !trace->ledger.overwritten;
}

static void prod(struct buffer *buffer, bool watched)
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
		if (trace->ledger.copied || buffer_now(buffer) < buffer->due_ns)
			return;
	}
	if (gauged) {
		trace_gauge_prod(&trace->gauge);
	} else {
		buffer_thaw(buffer);
		trace->polled = true;
	}
}

/* Aims to find the sink an eighth full, which leaves room for a late poll and for a burst. */
static void plan_next_poll(struct buffer *buffer, struct trace_buffer *trace)
{
	uint64_t gained = trace->ledger.written - trace->polled_at,
		 aim = trace->ledger.capacity / 8;
	uint64_t wait_ns =
		gained > aim / 2 ? scale(trace->poll_ns, aim, gained) : 2 * trace->poll_ns;

	trace->poll_ns = min_u64(max_u64(wait_ns, SHORTEST_POLL_NS), LONGEST_POLL_NS);
	trace->polled_at = trace->ledger.written;
	trace->polled = false;
	buffer->due_ns = buffer_now(buffer) + trace->poll_ns;
}

/* A driver that stops again before it has written anything is tried only now and then. */
static void restart_driver(struct buffer *buffer, struct trace_buffer *trace)
{
	uint64_t now_ns = buffer_now(buffer);
	bool in_vain = trace->restarted_ns && trace->restarted_at == trace->ledger.written;
	bool has_room = buffer->plan->mode != MODE_FULL ||
			trace->ledger.written - trace->ledger.saved < trace->ledger.wrap / 2;

	buffer->stalled = trace->stopped && (in_vain || !has_room);
	if (!trace->stopped || !has_room || (in_vain && now_ns - trace->restarted_ns < RETRY_NS))
		return;
	trace->stopped = false;
	trace->restarted_ns = now_ns;
	trace->restarted_at = trace->ledger.written;
	buffer_freeze(buffer);
	buffer_thaw(buffer);
}

/* Where nothing is overwritten: notices a full area, and frees all but the newest BEHIND bytes. */
static void free_room(struct buffer *buffer, struct trace_buffer *trace, uint64_t behind)
{
	struct ledger *ledger = &trace->ledger;

	for (size_t i = 0; i < buffer->tap_count; i++) {
		const struct event_pages *pages = &buffer->taps[i]->records;
		uint64_t tail = pages->control->aux_tail;

		if (pages_aux_head(pages) - tail + FULL_MARGIN > ledger->wrap && !trace->stopped)
			trace->stopped = ledger->doubt = true;
		pages_free_aux(pages, max_u64(tail, excess(ledger->areas[i].head, behind)));
	}
}

static void tend(struct buffer *buffer)
{
	struct trace_buffer *trace = buffer->state;

	trace_gauge_tend(&trace->gauge);
	if (trace->polled)
		plan_next_poll(buffer, trace);
	if (!trace->ledger.overwritten && buffer->plan->mode == MODE_SNAPSHOT)
		free_room(buffer, trace, trace->ledger.reach);
	restart_driver(buffer, trace);
}

static uint64_t ready(const struct buffer *buffer)
{
	const struct trace_buffer *trace = buffer->state;

	return trace->ledger.written - trace->ledger.saved;
}

static void read_gauge(struct buffer *buffer, uint64_t most, struct reading *reading)
{
	struct trace_buffer *trace = buffer->state;

	reading->size = trace->ledger.reach;
	trace_gauge_look(&trace->gauge);
	trace_gauge_read(&trace->gauge, most, reading);
}

static bool warm(struct buffer *buffer, uint64_t most)
{
	struct trace_buffer *trace = buffer->state;
	uint64_t size = min_u64(most, trace->ledger.reach);

	if (!trace->ledger.overwritten)
		return false;
	if (trace->touched < trace->ledger.wrap) {
		for (size_t i = 0; i < buffer->tap_count; i++)
			pages_touch_aux(&buffer->taps[i]->records, trace->touched, WARMING_STEP);
		trace->touched += WARMING_STEP;
		return true;
	}
	if (trace->spare.warm >= size || !spare_reserve(&trace->spare, trace->ledger.reach))
		return false;
	spare_warm(&trace->spare, min_u64(size, trace->spare.warm + WARMING_STEP));
	return true;
}

void trace_buffer_settle(struct buffer *buffer)
{
	struct trace_buffer *trace = buffer->state;
	struct ledger *ledger = &trace->ledger;
	uint64_t now_ns = buffer_now(buffer), before;

	if (trace->gauge.method == GAUGE_TIMESTAMPS)
		trace_gauge_look(&trace->gauge);
	before = max_u64(trace->gauge.place, ledger->areas[0].head);
	for (size_t i = 0; i < buffer->tap_count; i++)
		head_settle(ledger, i, pages_aux_head(&buffer->taps[i]->records),
			    trace->gauge.place, now_ns);
	trace_gauge_settle(&trace->gauge, ledger->areas[0].head < before + ledger->wrap &&
						  !(ledger->doubt && !trace->gauge.measured));
}

bool trace_buffer_choose(struct buffer *buffer, const struct cut_request *request)
{
	struct trace_buffer *trace = buffer->state;

	trace->cutting = cutting_choose(&trace->ledger, request);
	buffer->cut_ns = buffer_now(buffer);
	return spare_reserve(&trace->spare, trace->cutting.end - trace->cutting.position);
}

/* Where nothing is overwritten, the copy needs neither a stop nor a proof. */
static bool copy_protected(struct buffer *buffer, const struct cut_request *request)
{
	struct trace_buffer *trace = buffer->state;

	trace_buffer_settle(buffer);
	if (!trace_buffer_choose(buffer, request))
		return false;
	cutting_copy(&trace->ledger, &trace->cutting, trace->spare.bytes, UINT64_MAX);
	if (buffer->plan->mode == MODE_FULL)
		free_room(buffer, trace, 0);
	return true;
}

/* The first timestamp tells better than the ledger when the saved trace began. */
static void date_trace(const struct buffer *buffer, const struct ledger *ledger,
		       const struct chunk *chunk, struct buffer_summary *summary)
{
	uint64_t window = min_u64(chunk->bytes.size, 4 * ledger->sync_period), ticks;
	size_t at;

	if (ledger->timed && ledger->overwritten && buffer->clock->conversion.has_zero &&
	    ledger->source->first_timestamp(extent_memory(&chunk->bytes), window, &at, &ticks)) {
		/* A packet holds only the low 56 bits of the counter. */
		ticks |= chunk->reference >> 56 << 56;
		ticks = ticks_to_ns(&buffer->clock->conversion, ticks);
		if (ticks <= chunk->time_ns)
			summary->from_ns = ticks;
	}
}

static bool take(struct buffer *buffer, const struct cut_request *request,
		 const struct chunk *model, struct snapshot *snapshot, struct error *err)
{
	struct buffer_summary *summary = &snapshot->summary.buffers[model->buffer];
	size_t first_chunk = snapshot->chunk_count;
	struct trace_buffer *trace = buffer->state;
	struct ledger *ledger = &trace->ledger;
	const struct cutting *cutting = &trace->cutting;
	struct extent bytes;

	if (ledger->overwritten ? !trace->chosen : !copy_protected(buffer, request))
		return fail_errno(err, ENOMEM, "cannot copy %s of trace",
				  format_size(cutting->end - cutting->position).text);
	bytes = spare_hand_over(&trace->spare, cutting->end - cutting->position);
	cutting_deliver(ledger, cutting, &bytes, model, snapshot);
	extent_release(&bytes);
	summary->holds_ns = trace_gauge_holds(&trace->gauge);
	if (snapshot->chunk_count > first_chunk)
		date_trace(buffer, ledger, &snapshot->chunks[first_chunk], summary);
	return true;
}

const struct buffer_kind trace_buffer_kind = {
	.start = start,
	.free = free_state,
	.follow = follow,
	.prod = prod,
	.tend = tend,
	.warm = warm,
	.ready = ready,
	.read = read_gauge,
	.take = take,
};
