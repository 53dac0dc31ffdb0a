/* Widens a walk's time range by what its call stacks and waits depend on. */
#include "decode/events/time_range.h"

/* The flow that is decoded before the range, to find the frames that are on the stacks in it. */
enum {
	LEAD_IN = 2 << 20, /* bytes, shared between the tracks */
	MIN_LEAD_IN = 128 << 10,
};

/*
 * Among perf records, a switch or a sample at any distance from the range may be the only one that
 * shows a wait in it.
 */
static bool shows_waits(const struct walk *walk, const struct track *track)
{
	return (walk->has_switches || walk->options.all_events || walk->options.waits) &&
	       !track->decoder->source;
}

static struct period period_to_decode(const struct walk *walk, const struct track *track)
{
	struct period period = { walk->options.filter.from_ns, walk->options.filter.to_ns };
	bool flow = track->decoder->content == CONTENT_FLOW;

	if (shows_waits(walk, track))
		return ALL_TIME;
	if (flow && walk->options.whole_stacks)
		period.from_ns = 0;
	return period;
}

void time_range_begin(struct walk *walk)
{
	const struct decoding *decoding = walk->decoding;
	struct walk_result *result = walk->result;
	int32_t cpu = walk->options.filter.cpu;
	size_t flows = 0;

	for (size_t i = 0; i < decoding->track_count; i++)
		flows += decoding->tracks[i].decoder->content == CONTENT_FLOW;
	walk->parts = must_alloc(decoding->track_count, sizeof(*walk->parts));
	result->decoded = ALL_TIME;
	for (size_t i = 0; i < decoding->track_count; i++) {
		const struct track *track = &decoding->tracks[i];
		bool flow = track->decoder->content == CONTENT_FLOW;
		uint64_t lead_in = flow ? max_u64(LEAD_IN / max_u64(flows, 1), MIN_LEAD_IN) : 0;

		walk->parts[i] = track_is_excluded(track, cpu)
					 ? whole_track(track)
					 : track_seek(decoding, track,
						      period_to_decode(walk, track), lead_in);
		result->decoded = period_within(result->decoded, walk->parts[i].period);
		if (flow)
			result->stacks_from_ns =
				max_u64(result->stacks_from_ns, walk->parts[i].period.from_ns);
	}
}
