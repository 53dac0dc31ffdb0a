/* Chooses the decoder for a snapshot, and groups the snapshot's chunks into tracks. */
#include "decode/decoding.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/streams.h"
#include "base/text.h"
#include "base/wait_records.h"
#include "decode/formats/formats.h"
#include "decode/machine/wait_log.h"
#include "decode/pipeline/record_index.h"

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

static bool has_trace(const struct snapshot *snapshot)
{
	bool found = snapshot->trace_info || snapshot->summary.undecodable;

	for (size_t i = 0; i < snapshot->chunk_count; i++)
		found |= snapshot->chunks[i].kind == CHUNK_TRACE;
	return found;
}

static const struct snapshot_event *first_event(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->event_count; i++)
		if (event_is_requested(&snapshot->events[i].attr.attr))
			return &snapshot->events[i];
	return snapshot->events;
}

/* The name "cycles" also matches "cycles:u", unless another event has exactly that name. */
static const struct snapshot_event *find_event(const struct snapshot *snapshot, const char *name,
					       struct error *err)
{
	const struct snapshot_event *found = NULL;
	char names[sizeof(err->remedy)] = "";

	for (size_t i = 0; i < snapshot->event_count; i++) {
		const struct snapshot_event *event = &snapshot->events[i];

		if (!event->name || event_is_for_waits(&event->attr.attr))
			continue;
		if (strcmp(event->name, name) == 0)
			return event;
		if (!found && text_starts(event->name, name) &&
		    strchr(":/", event->name[strlen(name)]))
			found = event;
		if (event_is_requested(&event->attr.attr))
			text_append(names, sizeof(names), " %s", event->name);
	}
	if (!found) {
		error_set_usage(err, "the recording has no event '%s'", name);
		error_set_remedy(err, "%s%s",
				 names[0] ? "name one of:"
					  : "omit --event, since its events have no names",
				 names);
	}
	return found;
}

/* A machine with two kinds of CPU has a PMU of the source for each, such as arm_spe_1. */
bool decoding_is_of_source(const struct snapshot *snapshot, const struct snapshot_event *event)
{
	return event->attr.attr.type == first_event(snapshot)->attr.attr.type ||
	       (event->name && snapshot->summary.source &&
		text_starts(event->name, snapshot->summary.source));
}

static const struct decoder *find_decoder(const struct snapshot *snapshot,
					  const struct snapshot_event *event, struct error *err)
{
	const char *why = snapshot->summary.undecodable;

	if (snapshot->event_count &&
	    !(has_trace(snapshot) && decoding_is_of_source(snapshot, event)))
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

/* Sideband is recorded for each CPU or thread, even where those share a buffer or have none. */
static const struct buffer_summary *buffer_of(const struct summary *summary,
					      const struct chunk *chunk)
{
	static const struct buffer_summary none = {
		.cpu = -1, .tid = -1, .from_ns = UNKNOWN, .to_ns = UNKNOWN, .holds_ns = UNKNOWN
	};

	if (chunk->kind != CHUNK_SIDEBAND)
		return &summary->buffers[chunk->buffer];
	for (size_t i = 0; i < summary->buffer_count; i++)
		if (summary->buffers[i].cpu == chunk->cpu &&
		    (chunk->cpu >= 0 || summary->buffers[i].tid == chunk->tid))
			return &summary->buffers[i];
	return &none;
}

bool decoding_add_stream(struct decoding *decoding, const struct decoder *decoder, bool sideband,
			 struct error *err)
{
	const struct snapshot *snapshot = decoding->snapshot;
	struct track *track = NULL;

	for (size_t i = 0; i < snapshot->chunk_count; i++) {
		const struct chunk *chunk = decoding->chunks[i];

		if ((chunk->kind == CHUNK_SIDEBAND) != sideband || chunk_has_waits(chunk) ||
		    (chunk->kind == CHUNK_TRACE && !decoder->source))
			continue;
		if (!track || chunk->kind != track->chunks[0]->kind ||
		    chunk->idx != track->chunks[0]->idx) {
			track = ARRAY_ADD(decoding->tracks, decoding->track_count);
			track->decoder = decoder;
			track->stream = decoding->stream_count;
			track->buffer = buffer_of(&snapshot->summary, chunk);
			track->cpu = sideband ? chunk->cpu : track->buffer->cpu;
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
	return decoding_open_event(snapshot, symfs, NULL, err);
}

struct decoding *decoding_open_event(const struct snapshot *snapshot, const char *symfs,
				     const char *event, struct error *err)
{
	const struct snapshot_event *chosen =
		event ? find_event(snapshot, event, err) : first_event(snapshot);
	const struct decoder *decoder =
		event && !chosen ? NULL : find_decoder(snapshot, chosen, err);
	struct decoding *decoding;

	if (!decoder)
		return NULL;
	decoding = must_alloc(1, sizeof(*decoding));
	*decoding = (struct decoding){ snapshot,      decoder->content,
				       decoder->unit, snapshot->conversion,
				       chosen,        .chunks = chunks_by_stream(snapshot) };
	decoding->record_index = record_index_new();
	/* Beside hardware trace, samples are in the sideband unless they carry trace themselves. */
	if (machine_state_read(&decoding->machine, snapshot, symfs, decoder->source, err) &&
	    decoding_add_stream(decoding, decoder, false, err) &&
	    (decoder->source || !has_trace(snapshot) ||
	     decoding_add_stream(decoding, decoder, true, err)))
		return decoding;
	decoding_close(decoding);
	return NULL;
}

void decoding_close(struct decoding *decoding)
{
	if (!decoding)
		return;
	decoding_close(decoding->beside);
	machine_state_free(&decoding->machine);
	map_free(&decoding->stacks, free);
	map_free(&decoding->wait_sites, free);
	wait_log_free(decoding->wait_log);
	record_index_free(decoding->record_index);
	free(decoding->tracks);
	free(decoding->chunks);
	free(decoding);
}
