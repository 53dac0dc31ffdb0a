/* Finds the part of a track that has a range of time, without decoding up to it. */
#ifndef DECODE_PIPELINE_SEEK_H
#define DECODE_PIPELINE_SEEK_H

#include "base/periods.h"
#include "decode/pipeline/tracks.h"

struct track_part {
	uint64_t start, end; /* offsets in the track; decoding can begin at START */
	/* The times at those offsets. They are 0 and UNKNOWN at the ends of the track. */
	struct period period;
};

static inline struct track_part whole_track(const struct track *track)
{
	return (struct track_part){ 0, track->size, ALL_TIME };
}

/*
 * Returns a part of TRACK that has all of WANTED, and about LEAD_IN bytes before it. The part
 * extends to an end of the track if the timestamps that would place it are absent, unreadable or
 * out of order.
 */
struct track_part track_seek(const struct decoding *decoding, const struct track *track,
			     struct period wanted, uint64_t lead_in);

#endif
