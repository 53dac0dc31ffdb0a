/* The code that the three kinds of buffer share. */
#include "capture/buffer/buffer.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

uint64_t buffer_now(const struct buffer *buffer)
{
	return perf_clock_now(buffer->clock);
}

void buffer_set_on(struct buffer *buffer, bool on)
{
	if (on && !buffer->started_ns)
		buffer->started_ns = buffer->covered_ns = buffer_now(buffer);
	if (!on && buffer->on)
		buffer->off_ns = buffer_now(buffer);
	buffer->on = on;
}

bool buffer_has_aux_state(const struct buffer *buffer)
{
	return buffer->kind == &trace_buffer_kind;
}

void buffer_freeze(struct buffer *buffer)
{
	if (!buffer->on || buffer->frozen_ns)
		return;
	buffer->frozen_ns = clock_monotonic_ns();
	for (size_t i = 0; i < buffer->mmap_count; i++)
		event_mmap_set_enabled(buffer->mmaps[i], false);
}

void buffer_thaw(struct buffer *buffer)
{
	if (!buffer->frozen_ns)
		return;
	for (size_t i = 0; i < buffer->mmap_count; i++)
		event_mmap_set_enabled(buffer->mmaps[i], true);
	buffer->pause_ns += clock_monotonic_ns() - buffer->frozen_ns;
	buffer->frozen_ns = 0;
}

void buffer_publish(struct buffer *buffer)
{
	uint64_t start_ns = clock_monotonic_ns();

	if (!buffer->on || buffer->frozen_ns)
		return;
	event_mmap_publish(buffer->mmaps[0]);
	buffer->pause_ns += clock_monotonic_ns() - start_ns;
}

static void count_flags(struct loss_flags *counts, uint64_t aux_flags, uint64_t lost_records)
{
	counts->truncated += (aux_flags & PERF_AUX_FLAG_TRUNCATED) != 0;
	counts->partial += (aux_flags & PERF_AUX_FLAG_PARTIAL) != 0;
	counts->collision += (aux_flags & PERF_AUX_FLAG_COLLISION) != 0;
	counts->lost_records += lost_records;
}

static void remember(struct queue *queue, const void *item, size_t max)
{
	if (queue->count == max)
		queue_pop(queue);
	queue_push(queue, item);
}

bool buffer_handle_record(struct buffer *buffer, const struct event_mmap *mmap,
			  const struct record *record, uint64_t time_ns)
{
	struct aux_record aux = { 0 };
	uint64_t lost = record_lost_count(record);

	if (record->type == PERF_RECORD_AUX && record_read_aux(record, &aux))
		remember(&buffer->recent,
			 &(struct aux_event){ time_ns, aux.offset, aux.size, (uint32_t)aux.flags },
			 RECENT_AUX_EVENTS);
	count_flags(&buffer->flags, aux.flags, lost);
	count_flags(&buffer->fresh_flags, aux.flags, lost);
	return buffer->kind && buffer->kind->handle_record &&
	       buffer->kind->handle_record(buffer, mmap, record, time_ns);
}

void buffer_read_count(const struct buffer *buffer, uint64_t total, uint64_t saved, uint64_t max,
		       struct reading *reading)
{
	reading->unsaved = min_u64(total - saved, reading->size);
	reading->laps = (struct tally){ total / reading->size, CERTAINTY_EXACT };
	reading->lost = (struct tally){ sub_sat(total - saved, min_u64(max, reading->size)),
					CERTAINTY_EXACT };
	reading->head = reading->published_head = total % reading->size;
	reading->saved_head = saved ? saved % reading->size : UNKNOWN;
	reading->bytes_per_s = buffer->meter.rate;
	reading->holds_ns = rate_meter_holds(&buffer->meter);
	reading->state = rate_meter_idle(&buffer->meter) ? BUFFER_IDLE : BUFFER_TRACING;
}

static enum buffer_state state_of(const struct buffer *buffer, enum buffer_state measured)
{
	bool offline = true, ended = !buffer->plan->cpu_wide;

	for (size_t i = 0; i < buffer->mmap_count; i++) {
		offline &= buffer->mmaps[i]->offline;
		ended &= event_mmap_poll_fd(buffer->mmaps[i]) < 0;
	}
	if (offline)
		return buffer->tid < 0 ? BUFFER_OFFLINE : BUFFER_ENDED;
	if (ended)
		return BUFFER_ENDED;
	if (!buffer->on)
		return BUFFER_PAUSED;
	return buffer->stalled ? BUFFER_STOPPED : measured;
}

void buffer_read(struct buffer *buffer, uint64_t max, struct reading *reading)
{
	uint64_t rate;

	*reading = (struct reading){ .cpu = buffer->cpu,
				     .tid = buffer->tid,
				     .size = buffer->size,
				     .flags = buffer->flags,
				     .head = UNKNOWN,
				     .published_head = UNKNOWN,
				     .saved_head = UNKNOWN };
	text_copy(reading->cpus, sizeof(reading->cpus), buffer->cpus);
	if (buffer->kind)
		buffer->kind->read(buffer, max, reading);
	reading->wrapped |= reading->laps.value > 0;
	reading->state = state_of(buffer, reading->state);
	if (reading->state != BUFFER_TRACING)
		reading->bytes_per_s = (struct tally){ 0, CERTAINTY_EXACT };
	rate = reading->bytes_per_s.certainty == CERTAINTY_UNKNOWN ? UNKNOWN
								   : reading->bytes_per_s.value;
	remember(&buffer->trend, &rate, TREND_POINTS);
	reading->trend_count = (uint32_t)buffer->trend.count;
	for (size_t i = 0; i < buffer->trend.count; i++)
		reading->trend[i] = *(uint64_t *)queue_at(&buffer->trend, i);
	reading->recent_count = (uint32_t)buffer->recent.count;
	for (size_t i = 0; i < buffer->recent.count; i++)
		reading->recent[i] = *(struct aux_event *)queue_at(&buffer->recent, i);
}

/* Finds the times of the first and the last of RECORDS. */
static void time_records(const struct extent *records, uint64_t *first_ns, uint64_t *last_ns)
{
	const uint8_t *bytes = extent_memory(records);
	struct record record;
	struct sample_id sample_id;

	for (size_t at = 0; record_at(bytes + at, records->size - at, &record); at += record.size) {
		if (at && at + record.size < records->size)
			continue;
		record_sample_id(&record, SAMPLE_ID_FIELDS | PERF_SAMPLE_IP, &sample_id);
		*(at ? last_ns : first_ns) = *last_ns = sample_id.time;
	}
}

void buffer_deliver_records(struct buffer *buffer, struct extent records, uint64_t stream_offset,
			    const struct chunk *model, struct snapshot *snapshot)
{
	struct buffer_summary *summary = &snapshot->summary.buffers[model->buffer];
	uint64_t first_ns = 0, last_ns = 0, end = stream_offset + records.size;
	uint64_t skipped = sub_sat(stream_offset, buffer->saved_end);
	struct chunk *chunk;

	buffer->saved_end = end;
	buffer->end_ns = buffer_now(buffer);
	summary->lost = tally_add(summary->lost, (struct tally){ .value = skipped });
	summary->laps = (struct tally){ end / buffer->meter.size, CERTAINTY_EXACT };
	summary->wrapped = summary->laps.value > 0;
	summary->holds_ns = rate_meter_holds(&buffer->meter);
	if (!records.size) {
		extent_release(&records);
		return;
	}
	time_records(&records, &first_ns, &last_ns);
	/* If the records cover the whole buffer, their own times give the best look-back. */
	if (!stream_offset || records.size >= buffer->meter.size - buffer->meter.size / 64)
		summary->holds_ns = sub_sat(last_ns, first_ns);
	chunk = ARRAY_ADD(snapshot->chunks, snapshot->chunk_count);
	*chunk = *model;
	chunk->kind = CHUNK_SAMPLES;
	chunk->stream_offset = stream_offset;
	chunk->restart = skipped > 0;
	chunk->time_ns = last_ns;
	chunk->bytes = records;
	summary->bytes += records.size;
	summary->from_ns = min_u64(summary->from_ns, first_ns);
}

void buffer_free(struct buffer *buffer)
{
	if (buffer->kind && buffer->kind->free)
		buffer->kind->free(buffer);
	free(buffer->state);
	rate_meter_free(&buffer->meter);
	queue_free(&buffer->recent);
	queue_free(&buffer->trend);
	free(buffer->saved.list);
	free(buffer->mmaps);
	free(buffer->cpus);
}
