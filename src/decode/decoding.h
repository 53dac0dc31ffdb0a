/*
 * Opens a snapshot for decoding. With the result, events.h gives the decoded events, packets.h the
 * raw packets, profile.h totals, and spans.h timelines. Only one thread at a time may walk events
 * or look up symbols. Listing packets does neither, so other threads may do that concurrently.
 */
#ifndef DECODE_DECODING_H
#define DECODE_DECODING_H

#include "decode/pipeline/tracks.h"

/*
 * SNAPSHOT must outlive the result. SYMFS is a directory to search for binaries, or NULL. Returns
 * NULL if this build has no decoder for the trace, or if the records cannot be read.
 */
struct decoding *decoding_open(const struct snapshot *snapshot, const char *symfs,
			       struct error *err);

/*
 * Does the same for the perf event named EVENT, or for the first one if EVENT is NULL. If that
 * event was sampled beside hardware trace, its samples are decoded instead of the trace. Also fails
 * if the snapshot has no such event.
 */
struct decoding *decoding_open_event(const struct snapshot *snapshot, const char *symfs,
				     const char *event, struct error *err);
void decoding_close(struct decoding *decoding);

/* For a snapshot with hardware trace, returns whether EVENT writes that trace and not samples. */
bool decoding_is_of_source(const struct snapshot *snapshot, const struct snapshot_event *event);

/*
 * Adds a stream: one track for each buffer's sideband chunks if SIDEBAND is set, or else for its
 * other chunks. DECODER decodes these tracks, and events_walk() merges them with all others by
 * time. Call it before any walk. Fails if the snapshot lacks something that DECODER needs.
 */
bool decoding_add_stream(struct decoding *decoding, const struct decoder *decoder, bool sideband,
			 struct error *err);

/*
 * Returns whether this build decodes FORMAT. Sets *LIBRARY to the optional library that FORMAT
 * requires, or to NULL.
 */
bool decoding_is_built_in(enum trace_format format, const char **library);

#endif
