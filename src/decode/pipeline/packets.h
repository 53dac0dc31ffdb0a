/* Lists the trace as packets. This works without the traced binaries. */
#ifndef DECODE_PIPELINE_PACKETS_H
#define DECODE_PIPELINE_PACKETS_H

#include "decode/pipeline/tracks.h"

enum {
	PACKET_DETAIL_SIZE = 256,
};

enum packet_role {
	PACKET_PLAIN,
	PACKET_SYNC,  /* decoding can start here */
	PACKET_ERROR, /* an overflow, or bytes that are not a valid packet */
};

struct packet {
	const char *name; /* perf's name for it; a string constant */
	uint64_t offset;  /* in the track */
	const uint8_t *bytes;
	size_t size;
	enum packet_role role;
	const char *detail; /* plain ASCII, not terminated, in PACKET_DETAIL_SIZE bytes */
	size_t detail_size;

	/* The state at this point of the trace, or -1 and UNKNOWN if not yet known. */
	int32_t cpu;
	int32_t context; /* the thread, if the trace itself names it */
	uint64_t time_ns;
};

struct packet_sink {
	/* PACKET and what it points to are valid only during the call. */
	void (*take)(void *context, const struct packet *packet);
	void *context;
	bool terse;     /* the sink does not need the detail text */
	bool anonymous; /* the sink does not need threads and times */
};

/*
 * Passes a few KiB of TRACK to SINK, starting with the packet at *OFFSET, or else at the next sync
 * point or error. Advances *OFFSET to the next page, or to the track's size at the end. Fails if
 * the track cannot be read.
 */
bool packets_page(const struct decoding *decoding, const struct track *track, uint64_t *offset,
		  const struct packet_sink *sink, struct error *err);

/* Receives whole lines. To stop the listing, it fills ERR and returns false. */
typedef bool (*text_writer)(void *context, const void *text, size_t size, struct error *err);

/*
 * Writes a line for each packet, track by track. PROGRESS may be NULL. Fails if a track cannot be
 * read, if WRITE fails, or if cancelled.
 */
bool packets_print(const struct decoding *decoding, const struct trace_filter *filter,
		   struct progress *progress, text_writer write, void *context, struct error *err);

struct packet_counts {
	struct packet_count {
		const char *name;
		uint64_t count;
	} * rows; /* the most frequent first; the caller frees them */
	size_t count;
};

bool packets_count(const struct decoding *decoding, const struct trace_filter *filter,
		   struct progress *progress, struct packet_counts *counts, struct error *err);

#endif
