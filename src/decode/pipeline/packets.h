/* The trace as packets. This needs no binaries. */
#ifndef DECODE_PIPELINE_PACKETS_H
#define DECODE_PIPELINE_PACKETS_H

#include "decode/pipeline/tracks.h"

enum {
	PACKET_DETAIL_SIZE = 256,
};

enum packet_role {
	PACKET_PLAIN,
	PACKET_SYNC,    /* decoding can start here */
	PACKET_TROUBLE, /* an overflow, or bytes that make no packet */
};

struct packet {
	const char *name; /* as perf calls it; a constant */
	uint64_t offset;  /* in the track */
	const uint8_t *bytes;
	size_t size;
	enum packet_role role;
	const char *detail; /* plain ASCII, not terminated, in PACKET_DETAIL_SIZE bytes */
	size_t detail_size;

	/* As far as the trace has said by then; else -1 and UNKNOWN. */
	int32_t cpu;
	int32_t context; /* the thread, if the trace itself names it */
	uint64_t time_ns;
};

struct packet_sink {
	/* What PACKET points to holds only for the call. */
	void (*take)(void *context, const struct packet *packet);
	void *context;
	bool terse;     /* it needs no detail */
	bool anonymous; /* nor the packets' threads and times */
};

/*
 * Gives SINK some KiB of TRACK, from the packet at *OFFSET or else from the next sync point or
 * trouble. Moves *OFFSET on, for the next page; at the end it is the track's size. Fails if the
 * track cannot be read.
 */
bool packets_page(const struct decoding *decoding, const struct track *track, uint64_t *offset,
		  const struct packet_sink *sink, struct error *err);

/* Takes whole lines. Returns false, having filled ERR, to stop. */
typedef bool (*text_writer)(void *context, const void *text, size_t size, struct error *err);

/* Writes a line for each packet, track by track. PROGRESS may be NULL. */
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
