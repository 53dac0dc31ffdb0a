#include "capture/buffer/trace_gauge.h"

#include <stdlib.h>

#include "capture/buffer/guard.h"
#include "capture/buffer/head.h"

#define IDLE_NS (500 * NS_PER_MS)
#define PUBLISH_EVERY_NS (250 * NS_PER_MS)
#define FLUSH_EVERY_NS NS_PER_S
#define FIRST_HURRY_NS (2 * NS_PER_MS)

static enum gauge_method choose_method(const struct ledger *ledger)
{
	if (ledger->copied)
		return ledger->overwritten ? GAUGE_PUBLISH : GAUGE_COUNTED;
	if (!ledger->overwritten || ledger->source->head != HEAD_OFFSET)
		return GAUGE_CONTENTS;
	/* A search needs several sync points in the buffer. */
	return ledger->timed && ledger->wrap >= 8 * ledger->sync_period ? GAUGE_TIMESTAMPS
									: GAUGE_PUBLISH;
}

void trace_gauge_start(struct trace_gauge *gauge, struct buffer *buffer,
		       const struct ledger *ledger)
{
	*gauge = (struct trace_gauge){ choose_method(ledger), buffer, ledger, .place = 0 };
	if (gauge->method == GAUGE_PUBLISH && !ledger->copied)
		guard_set(&gauge->guard, ledger, 0);
}

void trace_gauge_free(struct trace_gauge *gauge)
{
	free(gauge->guard.bytes);
}

/* The bytes that the writer is known to be past the ledger. */
static uint64_t unpublished(const struct trace_gauge *gauge)
{
	const struct area *area = &gauge->ledger->areas[0];

	return gauge->ledger->copied ? 0 : excess(max_u64(gauge->place, area->least), area->head);
}

static void note(struct trace_gauge *gauge, uint64_t time_ns, bool exactly)
{
	uint64_t total = gauge->ledger->written + unpublished(gauge);

	(exactly ? meter_note : meter_note_bound)(&gauge->buffer->meter, time_ns, total);
}

void trace_gauge_follow(struct trace_gauge *gauge, uint64_t time_ns, bool exactly)
{
	gauge->lapped |= !exactly;
	gauge->measured = true;
	if (!gauge->published)
		(exactly ? meter_note : meter_note_bound)(&gauge->buffer->meter, time_ns,
							  gauge->ledger->written);
}

void trace_gauge_prod(struct trace_gauge *gauge)
{
	struct buffer *buffer = gauge->buffer;

	gauge->published = true;
	if (gauge->ledger->copied) {
		gauge->lapped = false;
		gauge->stopped_ns = buffer_now(buffer) - (clock_monotonic_ns() - buffer->frozen_ns);
		buffer_thaw(buffer);
		gauge->resumed_ns = buffer_now(buffer);
		return;
	}
	/* Looked at first: the head that is then published cannot be behind what changed it. */
	gauge->lapped = guard_check(&gauge->guard, gauge->ledger, 0) == GUARD_CHANGED;
	if (gauge->lapped)
		gauge->place = gauge->guard.place + gauge->ledger->wrap - gauge->guard.size;
	tap_publish(buffer->taps[0]);
	gauge->place =
		head_unwrap(gauge->ledger, gauge->place, pages_aux_head(&buffer->taps[0]->records));
	gauge->missed_laps |= gauge->lapped;
	guard_set(&gauge->guard, gauge->ledger, gauge->place);
	note(gauge, buffer_now(buffer), !gauge->lapped);
}

/* A writer that laps between two looks is timed by a third that follows at once. */
void trace_gauge_tend(struct trace_gauge *gauge)
{
	struct buffer *buffer = gauge->buffer;
	uint64_t now_ns = buffer_now(buffer), rate = buffer->meter.rate.value;
	uint64_t wait_ns = gauge->ledger->copied ? FLUSH_EVERY_NS : PUBLISH_EVERY_NS;

	if (!gauge->published)
		return;
	/* Nothing is written while the sink is emptied, so that time is no part of a rate. */
	if (gauge->ledger->copied)
		note(gauge, gauge->lapped ? gauge->resumed_ns : gauge->stopped_ns, !gauge->lapped);
	gauge->hurried = gauge->lapped && !gauge->hurried;
	if (gauge->hurried && buffer->meter.rate.certainty == CERTAINTY_EXACT && rate)
		wait_ns = min_u64(wait_ns, scale(gauge->ledger->capacity / 3, NS_PER_S, rate));
	else if (gauge->hurried)
		wait_ns = FIRST_HURRY_NS;
	buffer->due_ns = now_ns + wait_ns;
	gauge->published = false;
	gauge->measured = true;
}

static void look_at_timestamps(struct trace_gauge *gauge, uint64_t now_ns)
{
	const struct sync_point *newest = &gauge->timestamps.newest;

	if (timestamp_gauge_read(&gauge->timestamps, gauge->ledger)) {
		uint64_t age = sync_point_age(*newest);

		/* After a long time unwatched, what is new need not be recent. */
		gauge->grew_ns =
			now_ns - gauge->read_ns < IDLE_NS
				? now_ns
				: excess(now_ns, perf_clock_span(gauge->buffer->clock, age));
	}
	gauge->read_ns = now_ns;
	gauge->missed_laps |= gauge->timestamps.missed_laps;
	gauge->place = max_u64(gauge->place, newest->place);
}

void trace_gauge_look(struct trace_gauge *gauge)
{
	uint64_t now_ns = buffer_now(gauge->buffer);

	if (gauge->method == GAUGE_TIMESTAMPS) {
		look_at_timestamps(gauge, now_ns);
	} else if (gauge->method == GAUGE_CONTENTS) {
		bool found = content_gauge_read(&gauge->contents, gauge->ledger);

		gauge->place = gauge->contents.place;
		/* Changes to a buffer that is lapped often say too little; its records say more. */
		if (found && now_ns - gauge->ledger->time_ns >= IDLE_NS / 10)
			note(gauge, now_ns, true);
	} else if (gauge->method == GAUGE_COUNTED && now_ns - gauge->ledger->time_ns >= IDLE_NS) {
		note(gauge, now_ns, true);
	}
	gauge->measured |= gauge->method != GAUGE_PUBLISH;
}

void trace_gauge_settle(struct trace_gauge *gauge, bool exactly)
{
	gauge->place = gauge->ledger->areas[0].head;
	gauge->measured = true;
	if (gauge->method == GAUGE_TIMESTAMPS)
		timestamp_gauge_realign(&gauge->timestamps, gauge->ledger);
	if (gauge->guard.bytes)
		guard_set(&gauge->guard, gauge->ledger, gauge->place);
	if (gauge->ledger->source->head == HEAD_OFFSET && gauge->ledger->overwritten)
		note(gauge, gauge->ledger->time_ns, exactly);
}

uint64_t trace_gauge_holds(const struct trace_gauge *gauge)
{
	if (gauge->method == GAUGE_TIMESTAMPS)
		return perf_clock_span(gauge->buffer->clock, gauge->timestamps.holds_ticks);
	return meter_holds(&gauge->buffer->meter);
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

static uint64_t saved_head(const struct ledger *ledger)
{
	if (!ledger->saved || ledger->area_count > 1)
		return UNKNOWN;
	return (ledger->areas[0].head - (ledger->written - ledger->saved)) % ledger->reach;
}

void trace_gauge_read(const struct trace_gauge *gauge, uint64_t most, struct reading *reading)
{
	const struct ledger *ledger = gauge->ledger;
	uint64_t ahead = unpublished(gauge);
	/* With no timestamps, a loop can lap the buffer and leave it looking the same. */
	bool may_hide_laps = gauge->guard.bytes && !ledger->timed && gauge->place >= ledger->wrap;
	bool is_bound = gauge->missed_laps || may_hide_laps;
	uint64_t dropped;

	buffer_read_count(gauge->buffer, ledger->written + ahead, ledger->saved, most, reading);
	dropped = reading->lost.value;
	reading->method = gauge->method;
	reading->holds_ns = trace_gauge_holds(gauge);
	reading->wrapped = ledger->overflowed;
	reading->laps = ledger_laps(ledger, ahead);
	reading->lost = ledger_lost(ledger, dropped);
	if (is_bound)
		reading->laps = tally_of(reading->laps.value, CERTAINTY_AT_LEAST);
	/* The writer is always a little ahead of the last place where it was seen. */
	if ((dropped && gauge->buffer->on) || may_hide_laps)
		reading->lost = tally_of(reading->lost.value, CERTAINTY_AT_LEAST);
	reading->saved_head = saved_head(ledger);
	if (ledger->area_count == 1) {
		reading->head = (ledger->areas[0].head + ahead) % ledger->reach;
		reading->published_head =
			pages_aux_head(&gauge->buffer->taps[0]->records) % ledger->reach;
	}
	if (gauge->method == GAUGE_TIMESTAMPS)
		read_timestamps(gauge, reading);
	if (!gauge->measured) {
		reading->unsaved = reading->holds_ns = reading->head = UNKNOWN;
		reading->laps = reading->lost = tally_of(0, CERTAINTY_UNKNOWN);
	}
}
