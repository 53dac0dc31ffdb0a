#include "support/pt_compare.h"

#ifdef HAVE_LIBIPT
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "decode/formats/intel_pt.h"
#include "decode/pipeline/pipeline.h"
#include "decode/pipeline/segmenter.h"

enum {
	SEGMENT_SIZE = 64 << 10,
	MAX_LAG = 256, /* steps by which libipt's clock may be ahead or behind */
};

/*
 * libipt ends a block wherever its own cache does. This joins the ranges that follow each other in
 * memory without a call or a return, which leaves only the differences in what ran.
 */
static void join_ranges(struct batch *batch)
{
	size_t count = 0;

	for (const struct step *step = batch->steps; step < batch->steps + batch->count; step++) {
		struct step *last = count ? &batch->steps[count - 1] : NULL;

		if (last && last->kind == STEP_RANGE && step->kind == STEP_RANGE &&
		    last->detail == BRANCH_OTHER &&
		    step->address - last->value - 1 < pt_max_insn_size)
			*last = (struct step){ step->time_ns, last->address,
					       step->value,   last->count + step->count,
					       STEP_RANGE,    step->detail };
		else
			batch->steps[count++] = *step;
	}
	batch->count = count;
}

static bool is_same(const struct step *a, const struct step *b)
{
	return a->kind == b->kind && a->address == b->address && a->value == b->value &&
	       a->count == b->count && a->detail == b->detail;
}

/* Where a thread resumes, and is identified, both have the time of the same packet. */
static bool is_on_time(const struct batch *ours, const struct batch *theirs, size_t at)
{
	uint64_t time = ours->steps[at].time_ns, slack = 1; /* for rounding */

	if (time == theirs->steps[at].time_ns)
		return true;
	if (ours->steps[at].kind == STEP_PAUSE || ours->steps[at].kind == STEP_INTERRUPT)
		return false;
	return (at < MAX_LAG || time + slack >= theirs->steps[at - MAX_LAG].time_ns) &&
	       (at + MAX_LAG >= theirs->count || time <= theirs->steps[at + MAX_LAG].time_ns);
}

static void describe(struct pt_comparison *result, const char *who, const struct batch *batch,
		     size_t at)
{
	const struct step *step = at < batch->count ? &batch->steps[at] : &(struct step){ 0 };

	text_append(result->difference, sizeof(result->difference),
		    "; %s: kind %u/%u, %" PRIx64 "-%" PRIx64 ", count %u, at %" PRIu64, who,
		    step->kind, step->detail, step->address, step->value, step->count,
		    step->time_ns);
}

static void compare_segment(struct pt_comparison *result, struct pt_state *states[2],
			    struct batch batches[2], const struct segment *segment, bool timed)
{
	size_t at = 0;

	for (size_t i = 0; i < 2; i++) {
		batch_begin(&batches[i], segment);
		intel_pt_decode_flow(states[i], segment, &batches[i]);
		batch_end(&batches[i]);
		join_ranges(&batches[i]);
	}
	for (; at < batches[0].count && at < batches[1].count; at++) {
		const struct step *step = &batches[0].steps[at];

		if (!is_same(step, &batches[1].steps[at]) ||
		    (timed && !is_on_time(&batches[0], &batches[1], at)))
			break;
		result->instructions += step->kind == STEP_RANGE ? step->count : 0;
	}
	result->bytes += segment->size;
	if (at == batches[0].count && at == batches[1].count)
		return;
	text_format(result->difference, sizeof(result->difference),
		    "step %zu after offset %" PRIx64, at, segment->offset);
	describe(result, "cached", &batches[0], at);
	describe(result, "libipt", &batches[1], at);
}

/* What libipt makes of damage depends on its caches, so each PSB period starts without them. */
static void compare_periods(struct pt_comparison *result, struct pt_state *states[2],
			    struct batch batches[2], struct segment segment)
{
	const uint8_t *end = segment.bytes + segment.size + segment.beyond;
	const char psb[] = "\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82";

	for (size_t left = segment.size; left && !result->difference[0]; left -= segment.size) {
		const uint8_t *next = memmem(segment.bytes + 1, left - 1, psb, strlen(psb));

		segment.size = next ? (size_t)(next - segment.bytes) : left;
		segment.beyond = (size_t)(end - segment.bytes) - segment.size;
		pt_state_drop_images(states[0]);
		pt_state_drop_images(states[1]);
		compare_segment(result, states, batches, &segment, false);
		segment.bytes += segment.size;
		segment.offset += segment.size;
	}
}

struct pt_comparison pt_compare(const struct snapshot *snapshot, bool damaged)
{
	struct pt_comparison result = { 0 };
	struct error err;
	struct decoding *decoding = decoding_open(snapshot, NULL, &err);
	struct pt_state *states[] = { decoder_open(&intel_pt_decoder, decoding),
				      decoder_open(&intel_pt_decoder, decoding) };
	struct batch batches[2] = { 0 };
	struct segment segment;

	states[1]->libipt_only = true;
	for (size_t i = 0; i < decoding->track_count; i++) {
		const struct track *track = &decoding->tracks[i];
		struct segmenter segmenter = segmenter_at(decoding, track, 0, SEGMENT_SIZE);

		while (track->decoder == &intel_pt_decoder && !result.difference[0] &&
		       segmenter_next(&segmenter, &segment, &err))
			if (damaged)
				compare_periods(&result, states, batches, segment);
			else
				compare_segment(&result, states, batches, &segment, true);
		segmenter_free(&segmenter);
	}
	result.walked_bytes = states[0]->walked_bytes;
	for (size_t i = 0; i < 2; i++) {
		batch_free(&batches[i]);
		decoder_close(&intel_pt_decoder, states[i]);
	}
	decoding_close(decoding);
	return result;
}
#endif
