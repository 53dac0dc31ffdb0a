/* Chooses the decoder for a snapshot, and groups the snapshot's chunks into tracks. */
#include "decode/decoding.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/streams.h"
#include "decode/formats/formats.h"

/* To support a new trace format, add a row here. */
static const struct {
	enum trace_format format;
	const struct decoder *decoder; /* NULL if this build lacks the library */
	const char *library;
} decoders[] = {
#ifdef HAVE_LIBIPT
	{ TRACE_INTEL_PT, &intel_pt_decoder, "libipt" },
#else
	{ TRACE_INTEL_PT, NULL, "libipt" },
#endif
#ifdef HAVE_OPENCSD
	{ TRACE_CS_ETM, &cs_etm_decoder, "OpenCSD" },
#else
	{ TRACE_CS_ETM, NULL, "OpenCSD" },
#endif
	{ TRACE_ARM_SPE, &arm_spe_decoder, NULL },
	{ TRACE_INTEL_BTS, &intel_bts_decoder, NULL },
};

bool decoding_is_built_in(enum trace_format format, const char **library)
{
	*library = NULL;
	for (size_t i = 0; i < COUNT_OF(decoders); i++) {
		if (decoders[i].format == format) {
			*library = decoders[i].library;
			return decoders[i].decoder;
		}
	}
	return false;
}

static const struct decoder *find_decoder(const struct snapshot *snapshot, struct error *err)
{
	const char *why = snapshot->summary.undecodable;
	bool has_trace = snapshot->trace_info;

	for (size_t i = 0; i < snapshot->chunk_count; i++)
		has_trace |= snapshot->chunks[i].kind == CHUNK_TRACE;
	if (snapshot->event_count && !why && !has_trace)
		return &samples_decoder;
	for (size_t i = 0; snapshot->event_count && !why && i < COUNT_OF(decoders); i++) {
		if (decoders[i].format != snapshot->trace_format)
			continue;
		if (!decoders[i].decoder) {
			error_set(err, "this auxtop was built without %s, which this trace needs",
				  decoders[i].library);
			error_set_remedy(err, "install the library and build again, or copy the "
					      "snapshot to a machine that has it");
		}
		return decoders[i].decoder;
	}
	error_set(err, "the trace cannot be decoded: %s",
		  why ? why : "auxtop has no decoder for its source");
	error_set_remedy(err, "use 'auxtop export --format raw' to get the raw trace");
	return NULL;
}

bool decoding_add_stream(struct decoding *decoding, const struct decoder *decoder, bool sideband,
			 struct error *err)
{
	const struct snapshot *snapshot = decoding->snapshot;
	struct track *track = NULL;

	for (size_t i = 0; i < snapshot->chunk_count; i++) {
		const struct chunk *chunk = decoding->chunks[i];

		if ((chunk->kind == CHUNK_SIDEBAND) != sideband)
			continue;
		if (!track || chunk->kind != track->chunks[0]->kind ||
		    chunk->idx != track->chunks[0]->idx) {
			track = ARRAY_ADD(decoding->tracks, decoding->track_count);
			track->decoder = decoder;
			track->stream = decoding->stream_count;
			track->buffer = &snapshot->summary.buffers[chunk->buffer];
			track->cpu = track->buffer->cpu;
			track->chunks = &decoding->chunks[i];
		}
		track->chunk_count++;
		track->size += chunk->bytes.size;
	}
	decoding->stream_count++;
	return !decoder->prepare || decoder->prepare(decoding, err);
}

struct decoding *decoding_open(const struct snapshot *snapshot, const char *symfs,
			       struct error *err)
{
	const struct decoder *decoder = find_decoder(snapshot, err);
	struct decoding *decoding;

	if (!decoder)
		return NULL;
	decoding = must_alloc(1, sizeof(*decoding));
	*decoding = (struct decoding){ snapshot, decoder->content, decoder->unit,
				       snapshot->conversion, .chunks = chunks_by_stream(snapshot) };
	if (machine_state_read(&decoding->machine, snapshot, symfs, decoder->source, err) &&
	    decoding_add_stream(decoding, decoder, false, err))
		return decoding;
	decoding_close(decoding);
	return NULL;
}

void decoding_close(struct decoding *decoding)
{
	if (!decoding)
		return;
	machine_state_free(&decoding->machine);
	free(decoding->tracks);
	free(decoding->chunks);
	free(decoding);
}
