/*
 * Notes in a tap's sideband when auxtop itself had the trace off. The threads ran on meanwhile, and
 * the trace does not show it, so the decoder needs these records to mark the gap.
 */
#ifndef CAPTURE_BUFFER_STOP_LOG_H
#define CAPTURE_BUFFER_STOP_LOG_H

#include "capture/buffer/event_mmap.h"

/* Call it before the trace is turned off. It does nothing if the trace is off already. */
void stop_log_begin(struct event_mmap *event_mmap);

/*
 * Call it after the trace is on again. STREAM_OFFSET is what stop_log_stream_offset returned while
 * the trace was off. It does nothing unless a stop has begun.
 */
void stop_log_end(struct event_mmap *event_mmap, uint64_t stream_offset);

/* The stream position of the published head, or UNKNOWN if the tap has no stream of trace. */
uint64_t stop_log_stream_offset(const struct event_mmap *event_mmap);

#endif
