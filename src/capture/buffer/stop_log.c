#include "capture/buffer/stop_log.h"

#include "capture/buffer/head.h"
#include "capture/buffer/trace_buffer.h"

void stop_log_begin(struct event_mmap *event_mmap)
{
	if (event_mmap->plan->source && event_mmap->buffer && event_mmap_is_traced(event_mmap) &&
	    !event_mmap->stopped_ns)
		event_mmap->stopped_ns = buffer_now(event_mmap->buffer);
}

uint64_t stop_log_stream_offset(const struct event_mmap *event_mmap)
{
	const struct trace_buffer *trace;
	const struct aux_area *area;
	uint64_t aux_offset;

	if (!event_mmap->stopped_ns || !buffer_has_aux_state(event_mmap->buffer))
		return UNKNOWN;
	trace = event_mmap->buffer->state;
	area = &trace->aux_state.areas[event_mmap->area];
	aux_offset = head_unwrap(&trace->aux_state, max_u64(area->head, area->min),
				 pages_aux_head(&event_mmap->records));
	return trace->aux_state.written + (aux_offset - area->head);
}

void stop_log_end(struct event_mmap *event_mmap, uint64_t stream_offset)
{
	struct bytes bytes = { 0 };
	struct record record;

	if (!event_mmap->stopped_ns)
		return;
	record_add_stop(&bytes, &(struct stop_record){ event_mmap->stopped_ns, stream_offset },
			&(struct sample_id){ -1, event_mmap->tid, buffer_now(event_mmap->buffer),
					     event_mmap->event_fds[0].id, event_mmap->cpu });
	if (record_at(bytes.data, bytes.size, &record))
		sideband_add(&event_mmap->sideband, &record);
	bytes_free(&bytes);
	event_mmap->stopped_ns = 0;
}
