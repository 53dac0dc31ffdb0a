/*
 * Holds the packets around one offset of a track, so that a viewer can page through trace of any
 * length.
 */
#ifndef DECODE_PIPELINE_PACKET_WINDOW_H
#define DECODE_PIPELINE_PACKET_WINDOW_H

#include "base/bytes.h"
#include "decode/pipeline/packets.h"

enum {
	KEPT_PACKET_BYTES = 16
};

enum packet_goal {
	GOAL_OFFSET, /* the packet that contains the offset, or else the nearest */
	GOAL_SYNC,
	GOAL_ERROR,
	GOAL_TEXT, /* text in the name or the detail, ignoring case */
};

struct packet_request {
	size_t track;
	uint64_t offset; /* a search starts just before or after it */
	enum packet_goal goal;
	bool backward;
	char text[128];
};

struct packet_row {
	const char *name;
	uint64_t offset;
	uint64_t time_ns;
	size_t size;
	size_t detail; /* its offset in the window's DETAILS */
	enum packet_role role;
	uint8_t bytes[KEPT_PACKET_BYTES];
};

struct packet_window {
	struct packet_request request;
	struct packet_row *rows;
	size_t count;
	size_t goal; /* the row that was asked for */
	bool at_start, at_end;
	struct bytes details;
};

/* Fails if the track cannot be read, if cancelled, and with ENOENT if a search finds nothing. */
struct packet_window *packet_window_read(const struct decoding *decoding,
					 const struct packet_request *request,
					 struct progress *progress, struct error *err);
void packet_window_free(struct packet_window *window);

static inline const char *packet_row_detail(const struct packet_window *window,
					    const struct packet_row *row)
{
	return (const char *)window->details.data + row->detail;
}

#endif
