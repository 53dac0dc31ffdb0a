/* Splits a track into segments. A run is a sequence of chunks with no gap between them. */
#include "decode/pipeline/segmenter.h"

#include <string.h>

#include "base/streams.h"
#include "decode/pipeline/record_index.h"

enum {
	READ_SIZE = 256 << 10,
	MAX_SEGMENT_SIZE = 1 << 20,
	LOOK_AHEAD = 4096,
	MAX_RECORD_SIZE = 1 << 16,
};

struct segmenter segmenter_at(const struct decoding *decoding, const struct track *track,
			      uint64_t offset, size_t usual_size)
{
	const struct source *source = track->decoder->source;
	struct segmenter segmenter = { decoding, track, usual_size, .opening = GAP_START };

	while (segmenter.chunk < track->chunk_count &&
	       offset - segmenter.offset >= track->chunks[segmenter.chunk]->bytes.size)
		segmenter.offset += track->chunks[segmenter.chunk++]->bytes.size;
	segmenter.current = segmenter.chunk;
	segmenter.current_offset = segmenter.offset;
	segmenter.run_is_read = segmenter.chunk == track->chunk_count;
	if (segmenter.run_is_read)
		return segmenter;
	if (track->chunks[0]->kind == CHUNK_TRACE && source) {
		segmenter.into = source_wrap(source, offset - segmenter.offset);
		segmenter.inside_record = segmenter.into && source->find_record;
	} else {
		segmenter.into =
			record_index_find(decoding->record_index, track->chunks[segmenter.chunk],
					  offset - segmenter.offset);
	}
	segmenter.offset += segmenter.into;
	return segmenter;
}

void segmenter_free(struct segmenter *segmenter)
{
	bytes_free(&segmenter->window);
}

static size_t buffered(const struct segmenter *segmenter)
{
	return segmenter->window.size - segmenter->used;
}

/* Reads until the window holds WANTED bytes, or the run ends. */
static bool fill(struct segmenter *segmenter, size_t wanted, struct error *err)
{
	while (!segmenter->failed && !segmenter->run_is_read && buffered(segmenter) < wanted) {
		const struct chunk *const *chunk = &segmenter->track->chunks[segmenter->chunk];
		size_t size = min_u64((*chunk)->bytes.size - segmenter->into, READ_SIZE);

		if (segmenter->used)
			memmove(segmenter->window.data, segmenter->window.data + segmenter->used,
				buffered(segmenter));
		segmenter->window.size -= segmenter->used;
		segmenter->used = 0;
		segmenter->failed =
			size && !extent_read(&(*chunk)->bytes, segmenter->into,
					     bytes_extend(&segmenter->window, size), size, err);
		segmenter->into += size;
		if (segmenter->into < (*chunk)->bytes.size)
			continue;
		segmenter->into = 0;
		segmenter->run_is_read = ++segmenter->chunk == segmenter->track->chunk_count ||
					 !chunk_continues(chunk[0], chunk[1]);
	}
	return !segmenter->failed;
}

static void begin_run(struct segmenter *segmenter)
{
	const struct chunk *before = segmenter->track->chunks[segmenter->chunk - 1];
	const struct chunk *next = segmenter->track->chunks[segmenter->chunk];
	const struct source *source = segmenter->track->decoder->source;
	bool dropped = before->aux_flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION);

	segmenter->run_is_read = false;
	segmenter->opening = GAP_MISSING;
	segmenter->missing = UNKNOWN;
	if (before->generation != next->generation)
		return;
	if (next->stream_offset > chunk_end(before))
		segmenter->missing = next->stream_offset - chunk_end(before);
	else if (dropped)
		segmenter->opening = GAP_OVERFLOW;
	else if (!source || next->kind == CHUNK_SAMPLES || source->restarts)
		segmenter->opening = GAP_START;
}

static void consume(struct segmenter *segmenter, size_t size)
{
	const struct track *track = segmenter->track;

	segmenter->used += size;
	segmenter->offset += size;
	while (segmenter->current + 1 < track->chunk_count &&
	       segmenter->offset - segmenter->current_offset >=
		       track->chunks[segmenter->current]->bytes.size)
		segmenter->current_offset += track->chunks[segmenter->current++]->bytes.size;
}

/* Returns a segment boundary near LIMIT, or 0 if there is none. */
static size_t find_cut(const struct source *source, const uint8_t *bytes, size_t size, size_t limit)
{
	struct record record;
	size_t at = 0;

	if (!source) {
		while (at < limit && record_at(bytes + at, size - at, &record))
			at += record.size;
		return at;
	}
	if (source->last_sync)
		return source->last_sync(bytes, size, limit, &at) ? at : 0;
	if (source->find_record)
		return source->find_record(bytes + limit, size - limit, &at)
			       ? limit + at
			       : source->whole_records(bytes, limit);
	return source_wrap(source, limit);
}

static size_t segment_size(struct segmenter *segmenter, struct error *err)
{
	const struct source *source = segmenter->track->decoder->source;
	size_t size = 0;

	for (size_t limit = segmenter->usual_size; !size; limit *= 2) {
		if (!fill(segmenter, limit + (source ? LOOK_AHEAD : MAX_RECORD_SIZE), err))
			return 0;
		if (buffered(segmenter) <= limit)
			return buffered(segmenter);
		size = find_cut(source, segmenter->window.data + segmenter->used,
				buffered(segmenter), limit);
		if (!size && limit >= MAX_SEGMENT_SIZE)
			size = limit;
	}
	return size;
}

static void start_segment(const struct segmenter *segmenter, struct segment *segment)
{
	const struct chunk *chunk = segmenter->track->chunks[segmenter->current];

	*segment = (struct segment){ .chunk = chunk,
				     .decoder = segmenter->track->decoder,
				     .offset = segmenter->offset,
				     .bytes = segmenter->window.data + segmenter->used,
				     .opening = segmenter->opening,
				     .missing = segmenter->missing,
				     .cpu = chunk->cpu,
				     .tid = chunk->tid,
				     .time_ns = chunk->time_ns,
				     .stream_offset =
					     chunk->stream_offset +
					     (segmenter->offset - segmenter->current_offset) };
}

static bool cut_trace(struct segmenter *segmenter, struct segment *segment, struct error *err)
{
	const struct source *source = segmenter->track->decoder->source;
	size_t size;

	if (source && segmenter->inside_record &&
	    source->find_record(segmenter->window.data + segmenter->used, buffered(segmenter),
				&size))
		consume(segmenter, size);
	segmenter->inside_record = false;
	size = segment_size(segmenter, err);
	if (!size || !fill(segmenter, size + LOOK_AHEAD, err))
		return false;
	start_segment(segmenter, segment);
	segment->size = size;
	segment->beyond = min_u64(buffered(segmenter) - size, LOOK_AHEAD);
	segment->closing = !segment->beyond;
	if (segment->opening != GAP_NONE && source && source->marks_overflow &&
	    size >= source->record_size && source->marks_overflow(segment->bytes)) {
		segment->opening = GAP_OVERFLOW;
		segment->missing = UNKNOWN;
	}
	consume(segmenter, size);
	return true;
}

/* Each AUX sample is a separate run of trace. Returns false if the record has no AUX data. */
static bool cut_sample(struct segmenter *segmenter, struct segment *segment)
{
	const struct event_finder *events = &segmenter->decoding->machine.events;
	struct record record;
	struct sample sample;

	start_segment(segmenter, segment);
	if (!record_at(segment->bytes, buffered(segmenter), &record)) {
		consume(segmenter, buffered(segmenter));
		return false;
	}
	consume(segmenter, record.size);
	if (record.type != PERF_RECORD_SAMPLE ||
	    !record_read_sample(&record, &event_finder_event(events, &record)->attr.attr,
				&sample) ||
	    !sample.aux_size)
		return false;
	segment->offset += (uint64_t)(sample.aux - segment->bytes);
	segment->bytes += sample.aux - segment->bytes;
	segment->size = sample.aux_size;
	segment->closing = true;
	segment->tid = sample.sample_id.tid;
	segment->cpu = sample.sample_id.cpu;
	segment->time_ns = sample_id_time(&sample.sample_id);
	if (segment->opening == GAP_NONE)
		segment->opening = GAP_START;
	return true;
}

bool segmenter_next(struct segmenter *segmenter, struct segment *segment, struct error *err)
{
	bool samples = segmenter->track->decoder->source &&
		       segmenter->track->chunks[0]->kind == CHUNK_SAMPLES;

	while (fill(segmenter, MAX_RECORD_SIZE, err)) {
		if (!buffered(segmenter) && segmenter->chunk == segmenter->track->chunk_count)
			return false;
		if (!buffered(segmenter)) {
			consume(segmenter, 0);
			begin_run(segmenter);
		} else if (samples ? cut_sample(segmenter, segment)
				   : cut_trace(segmenter, segment, err)) {
			segmenter->opening = GAP_NONE;
			segmenter->missing = 0;
			return true;
		}
	}
	return false;
}
