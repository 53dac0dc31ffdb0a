#include "capture/buffer/stop_log.h"

#include "capture/buffer/head.h"
#include "capture/buffer/trace_buffer.h"

void stop_log_begin(struct tap *tap)
{
	if (tap->plan->source && tap->buffer && tap_is_traced(tap) && !tap->stopped_ns)
		tap->stopped_ns = buffer_now(tap->buffer);
}

uint64_t stop_log_position(const struct tap *tap)
{
	const struct trace_buffer *trace;
	const struct area *area;
	uint64_t place;

	if (!tap->stopped_ns || !buffer_has_ledger(tap->buffer))
		return UNKNOWN;
	trace = tap->buffer->state;
	area = &trace->ledger.areas[tap->area];
	place = head_unwrap(&trace->ledger, max_u64(area->head, area->least),
			    pages_aux_head(&tap->records));
	return trace->ledger.written + (place - area->head);
}

void stop_log_end(struct tap *tap, uint64_t position)
{
	struct bytes bytes = { 0 };
	struct record record;

	if (!tap->stopped_ns)
		return;
	record_add_stop(&bytes, &(struct stop_record){ tap->stopped_ns, position },
			&(struct stamp){ -1, tap->tid, buffer_now(tap->buffer), tap->handles[0].id,
					 tap->cpu });
	if (record_at(bytes.data, bytes.size, &record))
		sideband_add(&tap->sideband, &record);
	bytes_free(&bytes);
	tap->stopped_ns = 0;
}
