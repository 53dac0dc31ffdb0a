/*
 * A snapshot, opened for decoding. From here go events.h for what the trace means, packets.h for
 * what it says, and profile.h and spans.h for sums and timelines.
 *
 * One thread at a time may walk events or ask for symbols. Packets need neither, so other threads
 * may list them meanwhile.
 */
#ifndef DECODE_DECODING_H
#define DECODE_DECODING_H

#include "decode/pipeline/tracks.h"

/*
 * SNAPSHOT must outlive the result. SYMFS, a folder to look for binaries in, may be NULL. Fails if
 * this build has no decoder for the trace, or the records cannot be read.
 */
struct decoding *decoding_open(const struct snapshot *snapshot, const char *symfs,
			       struct error *err);
void decoding_close(struct decoding *decoding);

/*
 * Adds a stream: one track for each buffer's sideband chunks if SIDEBAND is set, or else for its
 * other chunks. DECODER decodes these tracks, and events_walk() merges them with all others by
 * time. Call it before any walk. Fails if the snapshot lacks something that DECODER needs.
 */
bool decoding_add_stream(struct decoding *decoding, const struct decoder *decoder, bool sideband,
			 struct error *err);

/* Whether this build decodes FORMAT. LIBRARY is the optional one that this needs, or NULL. */
bool decoding_is_built_in(enum trace_format format, const char **library);

#endif
