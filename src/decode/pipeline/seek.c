/*
 * Bisects a track by the timestamps in its packets. Each probe reads a few KiB, and so decompresses
 * one frame of a snapshot file.
 */
#include "decode/pipeline/seek.h"

#include "decode/pipeline/pipeline.h"
#include "decode/pipeline/segmenter.h"

enum {
	PROBE_SIZE = 4 << 10,
	MAX_PROBE_SIZE = 2 << 20, /* a probe gives up after so much trace without a timestamp */
	/*
	 * Bisection ends at this distance, and the part extends as far again. That covers records
	 * that are slightly out of order, and the way from a timestamp to a sync point.
	 */
	MARGIN = 64 << 10,
};

/* The first timestamp at or after some offset. */
struct stamp {
	uint64_t offset;
	uint64_t time_ns; /* UNKNOWN if none was found */
};

static void take_first(void *context, const struct packet *packet)
{
	struct stamp *stamp = context;

	if (stamp->time_ns == UNKNOWN && packet->role != PACKET_ERROR)
		*stamp = (struct stamp){ packet->offset, packet->time_ns };
}

static struct stamp probe(const struct decoding *decoding, const struct track *track,
			  uint64_t offset)
{
	struct segmenter segmenter = segmenter_at(decoding, track, offset, PROBE_SIZE);
	struct stamp stamp = { offset, UNKNOWN };
	struct packet_sink sink = { take_first, &stamp, .terse = true };
	void *state = decoder_open(track->decoder, decoding);
	struct segment segment;
	struct error ignored; /* the walk meets the same error, and reports it */

	while (stamp.time_ns == UNKNOWN && segmenter.offset < offset + MAX_PROBE_SIZE &&
	       segmenter_next(&segmenter, &segment, &ignored))
		track->decoder->list(state, &segment, &sink);
	decoder_close(track->decoder, state);
	segmenter_free(&segmenter);
	return stamp;
}

/*
 * Narrows PART down to where the track passes TIME. Returns false if a timestamp is out of order.
 * Trace without timestamps counts as later, so only the start of the result can be relied on.
 */
static bool bisect(const struct decoding *decoding, const struct track *track, uint64_t time,
		   struct track_part *part)
{
	while (part->end - part->start > MARGIN) {
		uint64_t middle = part->start + (part->end - part->start) / 2;
		uint64_t found = probe(decoding, track, middle).time_ns;

		if (found != UNKNOWN &&
		    (found < part->period.from_ns || found > part->period.to_ns))
			return false;
		if (found < time) {
			part->start = middle;
			part->period.from_ns = found;
		} else {
			part->end = middle;
			part->period.to_ns = min_u64(part->period.to_ns, found);
		}
	}
	return true;
}

/*
 * A CoreSight sink that several CPUs share is not in order: each CPU has its own sync points and
 * timestamps. Nor are recordings from different boots.
 */
static bool is_in_order(const struct track *track)
{
	uint64_t latest = 0;

	for (size_t i = 0; i < track->chunk_count; i++) {
		uint64_t time = track->chunks[i]->time_ns;

		if (time < latest)
			return false;
		latest = time == UNKNOWN ? latest : time;
	}
	return !track->decoder->chained || track->cpu >= 0;
}

/* Each end is confirmed by one more probe, so that one damaged timestamp cannot hide trace. */
struct track_part track_seek(const struct decoding *decoding, const struct track *track,
			     struct period wanted, uint64_t lead_in)
{
	struct track_part part = whole_track(track), near = part;
	struct stamp stamp;

	if (!is_in_order(track))
		return part;
	if (wanted.from_ns && track->size > MARGIN + lead_in) {
		if (!bisect(decoding, track, wanted.from_ns, &near))
			return part;
		if (near.start > MARGIN + lead_in &&
		    (stamp = probe(decoding, track, near.start - MARGIN - lead_in)).time_ns <=
			    near.period.from_ns) {
			part.start = stamp.offset;
			part.period.from_ns = stamp.time_ns;
		}
	}
	if (wanted.to_ns == UNKNOWN)
		return part;
	near.end = track->size;
	near.period.to_ns = UNKNOWN;
	if (!bisect(decoding, track, wanted.to_ns + 1, &near))
		return whole_track(track);
	if (near.end + MARGIN < track->size &&
	    (stamp = probe(decoding, track, near.end + MARGIN)).time_ns != UNKNOWN &&
	    stamp.time_ns >= near.period.to_ns) {
		part.end = stamp.offset;
		part.period.to_ns = stamp.time_ns;
	}
	return part;
}
