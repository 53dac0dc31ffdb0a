/*
 * Decodes sampled stacks, whose packets are perf records. events/stacks.c resolves the frames after
 * the samples have been merged.
 */
#include "decode/formats/lister.h"

static const char *record_name(uint32_t type)
{
	static const char *const names[] = {
		[PERF_RECORD_LOST] = "LOST",
		[PERF_RECORD_THROTTLE] = "THROTTLE",
		[PERF_RECORD_UNTHROTTLE] = "UNTHROTTLE",
		[PERF_RECORD_SAMPLE] = "SAMPLE",
		[PERF_RECORD_LOST_SAMPLES] = "LOST_SAMPLES",
		[PERF_RECORD_SWITCH] = "SWITCH",
		[PERF_RECORD_SWITCH_CPU_WIDE] = "SWITCH_CPU_WIDE",
	};

	return type < COUNT_OF(names) && names[type] ? names[type] : "OTHER";
}

static char *describe(char *at, const struct machine_state *machine, const struct record *record,
		      const struct sample_id *sample_id)
{
	const struct snapshot_event *event = event_finder_event(&machine->events, record);
	struct context_switch change;
	struct sample sample;

	at = put_decimal(at, "time=", sample_id->time);
	if (sample_id->tid >= 0)
		at = put_decimal(at, " tid=", (uint32_t)sample_id->tid);
	if (record_lost_count(record))
		return put_decimal(at, " lost=", record_lost_count(record));
	if (machine_read_switch(machine, record, &change))
		return put_text(put_text(at, switch_is_out(&change) ? " out" : " in"),
				change.kind == SWITCH_PREEMPTED ? " preempted" : "");
	if (record->type != PERF_RECORD_SAMPLE ||
	    !record_read_sample(record, &event->attr.attr, &sample))
		return at;
	at = put_decimal(put_hex(at, " ip=", sample.ip), " period=", sample.period);
	return put_decimal(at, " chain=", sample.callchain_count);
}

static void list(void *state, const struct segment *segment, const struct packet_sink *sink)
{
	const struct machine_state *machine = &((const struct decoding *)state)->machine;
	struct lister lister;
	struct record record;
	size_t at = 0;

	lister_init(&lister, segment, sink);
	for (; record_at(segment->bytes + at, segment->size - at, &record); at += record.size) {
		struct sample_id sample_id = event_finder_sample_id(&machine->events, &record);

		lister.packet.cpu = sample_id.cpu >= 0 ? sample_id.cpu : segment->cpu;
		lister.packet.context = sample_id.tid;
		lister.packet.time_ns = sample_id_time(&sample_id);
		lister_emit(&lister, record_name(record.type),
			    record_lost_count(&record) ? PACKET_ERROR : PACKET_SYNC, at,
			    record.size,
			    sink->terse ? lister.detail
					: describe(lister.detail, machine, &record, &sample_id));
	}
	lister_skip(&lister, "BAD", at, segment->size - at);
}

static void add_sample(const struct machine_state *machine, const struct segment *segment,
		       const struct record *record, struct batch *batch)
{
	struct event_sample *taken =
		batch_add_payload(batch, STEP_SAMPLE, UNKNOWN, 0, sizeof(*taken));
	struct sample_id *sample_id = &taken->sample.sample_id;

	taken->event = event_finder_event(&machine->events, record);
	if (!record_read_sample(record, &taken->event->attr.attr, &taken->sample)) {
		batch->count--;
		batch_add_gap(batch, GAP_BAD, 0, record->size);
		return;
	}
	batch->steps[batch->count - 1].time_ns = sample_id->time = sample_id_time(sample_id);
	/*
	 * Without perf's ID index, an import files samples that name no CPU under CPU 0's sideband.
	 */
	if (sample_id->cpu < 0 && (segment->chunk->kind != CHUNK_SIDEBAND ||
				   (taken->event->id_count && taken->event->ids[0].cpu >= 0)))
		sample_id->cpu = segment->cpu;
}

static void decode(void *state, const struct segment *segment, struct batch *batch)
{
	const struct machine_state *machine = &((const struct decoding *)state)->machine;
	struct context_switch change;
	struct record record;
	size_t at = 0;

	for (; record_at(segment->bytes + at, segment->size - at, &record); at += record.size) {
		if (record.type == PERF_RECORD_SAMPLE)
			add_sample(machine, segment, &record, batch);
		/* The schedule already supplies the switches that are in the sideband. */
		else if (segment->chunk->kind != CHUNK_SIDEBAND &&
			 machine_read_switch(machine, &record, &change))
			memcpy(batch_add_payload(batch, STEP_SWITCH,
						 change.time_ns ? change.time_ns : UNKNOWN, 0,
						 sizeof(change)),
			       &change, sizeof(change));
		else if (record_lost_count(&record))
			batch_add_gap(batch, GAP_OVERFLOW, 0, UNKNOWN);
	}
	if (at < segment->size)
		batch_add_gap(batch, GAP_BAD, 0, segment->size - at);
}

const struct decoder samples_decoder = {
	.content = CONTENT_SAMPLES,
	.unit = "samples",
	.list = list,
	.decode = decode,
};
