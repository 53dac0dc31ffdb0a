/* Chooses a gauge method for an AUX buffer, and turns its measurements into readings. */
#include "capture/buffer/trace_gauge.h"

#include <stdlib.h>

#include "capture/buffer/head.h"
#include "capture/buffer/wrap_canary.h"

#define IDLE_NS (500 * NS_PER_MS)
#define PUBLISH_EVERY_NS (250 * NS_PER_MS)
#define FLUSH_EVERY_NS NS_PER_S
#define REMEASURE_NS (2 * NS_PER_MS)

static enum gauge_method choose_method(const struct aux_state *aux)
{
	if (aux->copied)
		return aux->overwritten ? GAUGE_PUBLISH : GAUGE_COUNTED;
	if (!aux->overwritten || aux->source->head != HEAD_OFFSET)
		return GAUGE_CONTENTS;
	/* A search needs several sync points in the buffer. */
	return aux->timed && aux->wrap >= 8 * aux->sync_period ? GAUGE_TIMESTAMPS : GAUGE_PUBLISH;
}

void trace_gauge_start(struct trace_gauge *gauge, struct buffer *buffer,
		       const struct aux_state *aux)
{
	*gauge = (struct trace_gauge){ choose_method(aux), buffer, .aux = aux };
	if (gauge->method == GAUGE_PUBLISH && !aux->copied)
		wrap_canary_set(&gauge->canary, aux, 0);
}

void trace_gauge_free(struct trace_gauge *gauge)
{
	free(gauge->canary.bytes);
}

/* Returns how many bytes the hardware is known to be past the accounted head. */
static uint64_t unpublished(const struct trace_gauge *gauge)
{
	const struct aux_area *area = &gauge->aux->areas[0];

	return gauge->aux->copied ? 0
				  : sub_sat(max_u64(gauge->aux_offset, area->reached), area->head);
}

static void note(struct trace_gauge *gauge, uint64_t time_ns, bool exactly)
{
	uint64_t total = gauge->aux->written + unpublished(gauge);

	(exactly ? rate_meter_note : rate_meter_note_bound)(&gauge->buffer->meter, time_ns, total);
}

void trace_gauge_count(struct trace_gauge *gauge, uint64_t time_ns, bool exactly)
{
	gauge->lapped |= !exactly;
	gauge->measured = true;
	if (!gauge->published)
		(exactly ? rate_meter_note : rate_meter_note_bound)(&gauge->buffer->meter, time_ns,
								    gauge->aux->written);
}

void trace_gauge_before_drain(struct trace_gauge *gauge)
{
	struct buffer *buffer = gauge->buffer;

	gauge->published = true;
	if (gauge->aux->copied) {
		gauge->lapped = false;
		gauge->stopped_ns = buffer_now(buffer) - (clock_monotonic_ns() - buffer->frozen_ns);
		buffer_thaw(buffer);
		gauge->resumed_ns = buffer_now(buffer);
		return;
	}
	/* Check the canary first, so that the head published next includes whatever changed it. */
	gauge->lapped = wrap_canary_check(&gauge->canary, gauge->aux, 0) == CANARY_CHANGED;
	if (gauge->lapped)
		gauge->aux_offset =
			gauge->canary.aux_offset + gauge->aux->wrap - gauge->canary.size;
	event_mmap_publish(buffer->mmaps[0]);
	gauge->aux_offset = head_unwrap(gauge->aux, gauge->aux_offset,
					pages_aux_head(&buffer->mmaps[0]->records));
	gauge->missed_laps |= gauge->lapped;
	wrap_canary_set(&gauge->canary, gauge->aux, gauge->aux_offset);
	note(gauge, buffer_now(buffer), !gauge->lapped);
}

/* If the buffer lapped between two publications, schedule another at once to measure the rate. */
void trace_gauge_after_drain(struct trace_gauge *gauge)
{
	struct buffer *buffer = gauge->buffer;
	uint64_t now_ns = buffer_now(buffer), rate = buffer->meter.rate.value;
	uint64_t wait_ns = gauge->aux->copied ? FLUSH_EVERY_NS : PUBLISH_EVERY_NS;

	if (!gauge->published)
		return;
	/* Nothing is traced while the sink is flushed, so leave that time out of the rate. */
	if (gauge->aux->copied)
		note(gauge, gauge->lapped ? gauge->resumed_ns : gauge->stopped_ns, !gauge->lapped);
	gauge->remeasuring = gauge->lapped && !gauge->remeasuring;
	if (gauge->remeasuring && buffer->meter.rate.certainty == CERTAINTY_EXACT && rate)
		wait_ns = min_u64(wait_ns, scale(gauge->aux->capacity / 3, NS_PER_S, rate));
	else if (gauge->remeasuring)
		wait_ns = REMEASURE_NS;
	buffer->due_ns = now_ns + wait_ns;
	gauge->published = false;
	gauge->measured = true;
}

static void locate_by_timestamps(struct trace_gauge *gauge, uint64_t now_ns)
{
	const struct sync_point *newest = &gauge->timestamps.newest;

	if (timestamp_gauge_read(&gauge->timestamps, gauge->aux)) {
		uint64_t age = sync_point_age(*newest);

		/* If the gauge was not read for a long time, a new sync point may not be recent. */
		gauge->grew_ns =
			now_ns - gauge->read_ns < IDLE_NS
				? now_ns
				: sub_sat(now_ns, perf_clock_span(gauge->buffer->clock, age));
	}
	gauge->read_ns = now_ns;
	gauge->missed_laps |= gauge->timestamps.missed_laps;
	gauge->aux_offset = max_u64(gauge->aux_offset, newest->aux_offset);
}

void trace_gauge_locate(struct trace_gauge *gauge)
{
	uint64_t now_ns = buffer_now(gauge->buffer);

	if (gauge->method == GAUGE_TIMESTAMPS) {
		locate_by_timestamps(gauge, now_ns);
	} else if (gauge->method == GAUGE_CONTENTS) {
		bool found = content_gauge_read(&gauge->contents, gauge->aux);

		gauge->aux_offset = gauge->contents.aux_offset;
		/* If the buffer laps often, its AUX records are more reliable than the probes. */
		if (found && now_ns - gauge->aux->time_ns >= IDLE_NS / 10)
			note(gauge, now_ns, true);
	} else if (gauge->method == GAUGE_COUNTED && now_ns - gauge->aux->time_ns >= IDLE_NS) {
		note(gauge, now_ns, true);
	}
	gauge->measured |= gauge->method != GAUGE_PUBLISH;
}

void trace_gauge_update(struct trace_gauge *gauge, bool exactly)
{
	gauge->aux_offset = gauge->aux->areas[0].head;
	gauge->measured = true;
	if (gauge->method == GAUGE_TIMESTAMPS)
		timestamp_gauge_realign(&gauge->timestamps, gauge->aux);
	if (gauge->canary.bytes)
		wrap_canary_set(&gauge->canary, gauge->aux, gauge->aux_offset);
	if (gauge->aux->source->head == HEAD_OFFSET && gauge->aux->overwritten)
		note(gauge, gauge->aux->time_ns, exactly);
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

static uint64_t saved_head(const struct aux_state *aux)
{
	if (!aux->saved || aux->area_count > 1)
		return UNKNOWN;
	return (aux->areas[0].head - (aux->written - aux->saved)) % aux->retained;
}

void trace_gauge_read(const struct trace_gauge *gauge, uint64_t max, struct reading *reading)
{
	const struct aux_state *aux = gauge->aux;
	uint64_t ahead = unpublished(gauge);
	/* With no timestamps, a loop can lap the buffer and leave it looking the same. */
	bool may_hide_laps = gauge->canary.bytes && !aux->timed && gauge->aux_offset >= aux->wrap;
	uint64_t dropped;

	buffer_read_count(gauge->buffer, aux->written + ahead, aux->saved, max, reading);
	dropped = reading->lost.value;
	reading->method = gauge->method;
	reading->holds_ns = trace_gauge_holds(gauge);
	reading->wrapped = aux->overflowed;
	reading->laps = aux_state_laps(aux, ahead);
	reading->lost = aux_state_lost(aux, dropped);
	if (gauge->missed_laps || may_hide_laps)
		reading->laps = tally_of(reading->laps.value, CERTAINTY_AT_LEAST);
	/* The hardware is always a little ahead of where it was last seen. */
	if ((dropped && gauge->buffer->on) || may_hide_laps)
		reading->lost = tally_of(reading->lost.value, CERTAINTY_AT_LEAST);
	reading->saved_head = saved_head(aux);
	if (aux->area_count == 1) {
		reading->head = (aux->areas[0].head + ahead) % aux->retained;
		reading->published_head =
			pages_aux_head(&gauge->buffer->mmaps[0]->records) % aux->retained;
	}
	if (gauge->method == GAUGE_TIMESTAMPS)
		read_timestamps(gauge, reading);
	if (!gauge->measured) {
		reading->unsaved = reading->holds_ns = reading->head = UNKNOWN;
		reading->laps = reading->lost = tally_of(0, CERTAINTY_UNKNOWN);
	}
}
