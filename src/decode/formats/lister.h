/* Helpers that the decoders share for listing packets. */
#ifndef DECODE_FORMATS_LISTER_H
#define DECODE_FORMATS_LISTER_H

#include "decode/formats/formats.h"
#include "decode/pipeline/put.h"

struct lister {
	const struct segment *segment;
	const struct packet_sink *sink;
	struct packet packet; /* its CPU, context and time persist between packets */
	char detail[PACKET_DETAIL_SIZE];
};

static inline void lister_init(struct lister *lister, const struct segment *segment,
			       const struct packet_sink *sink)
{
	lister->segment = segment;
	lister->sink = sink;
	lister->packet = (struct packet){
		.detail = lister->detail, .cpu = segment->cpu, .context = -1, .time_ns = UNKNOWN
	};
}

/* Lists the SIZE bytes at offset AT of the segment. END is the end of the detail text. */
static inline void lister_emit(struct lister *lister, const char *name, enum packet_role role,
			       size_t at, size_t size, const char *end)
{
	lister->packet.name = name;
	lister->packet.role = role;
	lister->packet.offset = lister->segment->offset + at;
	lister->packet.bytes = lister->segment->bytes + at;
	lister->packet.size = size;
	lister->packet.detail_size = (size_t)(end - lister->detail);
	lister->sink->take(lister->sink->context, &lister->packet);
}

/* Lists bytes that are not a valid packet. Does nothing if SIZE is 0. */
static inline void lister_skip(struct lister *lister, const char *name, size_t at, size_t size)
{
	if (size)
		lister_emit(lister, name, PACKET_ERROR, at, size,
			    put_text(put_decimal(lister->detail, "", size), " bytes"));
}

#endif
