#include "capture/buffer/trace_gauge.h"

#include <stdlib.h>

#include "capture/buffer/head.h"
#include "capture/buffer/wrap_canary.h"

#define IDLE_NS (500 * NS_PER_MS)
#define PUBLISH_EVERY_NS (250 * NS_PER_MS)
#define FLUSH_EVERY_NS NS_PER_S
#define FIRST_HURRY_NS (2 * NS_PER_MS)

static enum gauge_method choose_method(const struct aux_state *aux_state)
{
	if (aux_state->copied)
		return aux_state->overwritten ? GAUGE_PUBLISH : GAUGE_COUNTED;
	if (!aux_state->overwritten || aux_state->source->head != HEAD_OFFSET)
		return GAUGE_CONTENTS;
	/* A search needs several sync points in the buffer. */
	return aux_state->timed && aux_state->wrap >= 8 * aux_state->sync_period ? GAUGE_TIMESTAMPS
										 : GAUGE_PUBLISH;
}

void trace_gauge_start(struct trace_gauge *gauge, struct buffer *buffer,
		       const struct aux_state *aux_state)
{
	*gauge = (struct trace_gauge){ choose_method(aux_state), buffer, aux_state,
				       .aux_offset = 0 };
	if (gauge->method == GAUGE_PUBLISH && !aux_state->copied)
		wrap_canary_set(&gauge->canary, aux_state, 0);
}

void trace_gauge_free(struct trace_gauge *gauge)
{
	free(gauge->canary.bytes);
}

/* The bytes that the writer is known to be past the ledger. */
static uint64_t unpublished(const struct trace_gauge *gauge)
{
	const struct aux_area *area = &gauge->aux_state->areas[0];

	return gauge->aux_state->copied
		       ? 0
		       : sub_sat(max_u64(gauge->aux_offset, area->min), area->head);
}

static void note(struct trace_gauge *gauge, uint64_t time_ns, bool exactly)
{
	uint64_t total = gauge->aux_state->written + unpublished(gauge);

	(exactly ? rate_meter_note : rate_meter_note_bound)(&gauge->buffer->meter, time_ns, total);
}

void trace_gauge_follow(struct trace_gauge *gauge, uint64_t time_ns, bool exactly)
{
	gauge->lapped |= !exactly;
	gauge->measured = true;
	if (!gauge->published)
		(exactly ? rate_meter_note : rate_meter_note_bound)(&gauge->buffer->meter, time_ns,
								    gauge->aux_state->written);
}

void trace_gauge_before_drain(struct trace_gauge *gauge)
{
	struct buffer *buffer = gauge->buffer;

	gauge->published = true;
	if (gauge->aux_state->copied) {
		gauge->lapped = false;
		gauge->stopped_ns = buffer_now(buffer) - (clock_monotonic_ns() - buffer->frozen_ns);
		buffer_thaw(buffer);
		gauge->resumed_ns = buffer_now(buffer);
		return;
	}
	/* Looked at first: the head that is then published cannot be behind what changed it. */
	gauge->lapped = wrap_canary_check(&gauge->canary, gauge->aux_state, 0) == CANARY_CHANGED;
	if (gauge->lapped)
		gauge->aux_offset =
			gauge->canary.aux_offset + gauge->aux_state->wrap - gauge->canary.size;
	event_mmap_publish(buffer->event_mmaps[0]);
	gauge->aux_offset = head_unwrap(gauge->aux_state, gauge->aux_offset,
					pages_aux_head(&buffer->event_mmaps[0]->records));
	gauge->missed_laps |= gauge->lapped;
	wrap_canary_set(&gauge->canary, gauge->aux_state, gauge->aux_offset);
	note(gauge, buffer_now(buffer), !gauge->lapped);
}

/* A writer that laps between two looks is timed by a third that follows at once. */
void trace_gauge_after_drain(struct trace_gauge *gauge)
{
	struct buffer *buffer = gauge->buffer;
	uint64_t now_ns = buffer_now(buffer), rate = buffer->meter.rate.value;
	uint64_t wait_ns = gauge->aux_state->copied ? FLUSH_EVERY_NS : PUBLISH_EVERY_NS;

	if (!gauge->published)
		return;
	/* Nothing is written while the sink is emptied, so that time is no part of a rate. */
	if (gauge->aux_state->copied)
		note(gauge, gauge->lapped ? gauge->resumed_ns : gauge->stopped_ns, !gauge->lapped);
	gauge->hurried = gauge->lapped && !gauge->hurried;
	if (gauge->hurried && buffer->meter.rate.certainty == CERTAINTY_EXACT && rate)
		wait_ns = min_u64(wait_ns, scale(gauge->aux_state->capacity / 3, NS_PER_S, rate));
	else if (gauge->hurried)
		wait_ns = FIRST_HURRY_NS;
	buffer->due_ns = now_ns + wait_ns;
	gauge->published = false;
	gauge->measured = true;
}

static void look_at_timestamps(struct trace_gauge *gauge, uint64_t now_ns)
{
	const struct sync_point *newest = &gauge->timestamps.newest;

	if (timestamp_gauge_read(&gauge->timestamps, gauge->aux_state)) {
		uint64_t age = sync_point_age(*newest);

		/* After a long time unwatched, what is new need not be recent. */
		gauge->grew_ns =
			now_ns - gauge->read_ns < IDLE_NS
				? now_ns
				: sub_sat(now_ns, perf_clock_span(gauge->buffer->clock, age));
	}
	gauge->read_ns = now_ns;
	gauge->missed_laps |= gauge->timestamps.missed_laps;
	gauge->aux_offset = max_u64(gauge->aux_offset, newest->aux_offset);
}

void trace_gauge_look(struct trace_gauge *gauge)
{
	uint64_t now_ns = buffer_now(gauge->buffer);

	if (gauge->method == GAUGE_TIMESTAMPS) {
		look_at_timestamps(gauge, now_ns);
	} else if (gauge->method == GAUGE_CONTENTS) {
		bool found = content_gauge_read(&gauge->contents, gauge->aux_state);

		gauge->aux_offset = gauge->contents.aux_offset;
		/* Changes to a buffer that is lapped often say too little; its records say more. */
		if (found && now_ns - gauge->aux_state->time_ns >= IDLE_NS / 10)
			note(gauge, now_ns, true);
	} else if (gauge->method == GAUGE_COUNTED &&
		   now_ns - gauge->aux_state->time_ns >= IDLE_NS) {
		note(gauge, now_ns, true);
	}
	gauge->measured |= gauge->method != GAUGE_PUBLISH;
}

void trace_gauge_settle(struct trace_gauge *gauge, bool exactly)
{
	gauge->aux_offset = gauge->aux_state->areas[0].head;
	gauge->measured = true;
	if (gauge->method == GAUGE_TIMESTAMPS)
		timestamp_gauge_realign(&gauge->timestamps, gauge->aux_state);
	if (gauge->canary.bytes)
		wrap_canary_set(&gauge->canary, gauge->aux_state, gauge->aux_offset);
	if (gauge->aux_state->source->head == HEAD_OFFSET && gauge->aux_state->overwritten)
		note(gauge, gauge->aux_state->time_ns, exactly);
}

uint64_t trace_gauge_holds(const struct trace_gauge *gauge)
{
	if (gauge->method == GAUGE_TIMESTAMPS)
		return perf_clock_span(gauge->buffer->clock, gauge->timestamps.holds_ticks);
	return rate_meter_holds(&gauge->buffer->meter);
}

static void read_timestamps(const struct trace_gauge *gauge, struct reading *reading)
{
	uint64_t span_ns = perf_clock_span(gauge->buffer->clock, gauge->timestamps.recent_ticks);
	bool idle = !gauge->grew_ns || gauge->read_ns - gauge->grew_ns >= IDLE_NS;

	reading->state = idle ? BUFFER_IDLE : BUFFER_TRACING;
	reading->bytes_per_s = tally_of(0, CERTAINTY_UNKNOWN);
	if (span_ns)
		reading->bytes_per_s = tally_of(
			scale(gauge->timestamps.recent_bytes, NS_PER_S, span_ns), CERTAINTY_EXACT);
}

static uint64_t saved_head(const struct aux_state *aux_state)
{
	if (!aux_state->saved || aux_state->area_count > 1)
		return UNKNOWN;
	return (aux_state->areas[0].head - (aux_state->written - aux_state->saved)) %
	       aux_state->reach;
}

void trace_gauge_read(const struct trace_gauge *gauge, uint64_t max, struct reading *reading)
{
	const struct aux_state *aux_state = gauge->aux_state;
	uint64_t ahead = unpublished(gauge);
	/* With no timestamps, a loop can lap the buffer and leave it looking the same. */
	bool may_hide_laps =
		gauge->canary.bytes && !aux_state->timed && gauge->aux_offset >= aux_state->wrap;
	bool is_bound = gauge->missed_laps || may_hide_laps;
	uint64_t dropped;

	buffer_read_count(gauge->buffer, aux_state->written + ahead, aux_state->saved, max,
			  reading);
	dropped = reading->lost.value;
	reading->method = gauge->method;
	reading->holds_ns = trace_gauge_holds(gauge);
	reading->wrapped = aux_state->overflowed;
	reading->laps = aux_state_laps(aux_state, ahead);
	reading->lost = aux_state_lost(aux_state, dropped);
	if (is_bound)
		reading->laps = tally_of(reading->laps.value, CERTAINTY_AT_LEAST);
	/* The writer is always a little ahead of the last place where it was seen. */
	if ((dropped && gauge->buffer->on) || may_hide_laps)
		reading->lost = tally_of(reading->lost.value, CERTAINTY_AT_LEAST);
	reading->saved_head = saved_head(aux_state);
	if (aux_state->area_count == 1) {
		reading->head = (aux_state->areas[0].head + ahead) % aux_state->reach;
		reading->published_head =
			pages_aux_head(&gauge->buffer->event_mmaps[0]->records) % aux_state->reach;
	}
	if (gauge->method == GAUGE_TIMESTAMPS)
		read_timestamps(gauge, reading);
	if (!gauge->measured) {
		reading->unsaved = reading->holds_ns = reading->head = UNKNOWN;
		reading->laps = reading->lost = tally_of(0, CERTAINTY_UNKNOWN);
	}
}
