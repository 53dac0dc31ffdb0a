#include "decode/cutter.h"

#include <string.h>

#include "base/streams.h"

enum {
	READ_SIZE = 1 << 20,
	LARGEST_PORTION = 1 << 20,
	LOOK_AHEAD = 4096,
	LARGEST_RECORD = 1 << 16,
};

struct cutter cutter_at(const struct decoding *decoding, const struct track *track, uint64_t offset,
			size_t usual_size)
{
	const struct source *source = decoding->decoder->source;
	struct cutter cutter = { decoding, track, usual_size, .opening = GAP_START };

	while (cutter.chunk < track->chunk_count &&
	       offset - cutter.offset >= track->chunks[cutter.chunk]->bytes.size)
		cutter.offset += track->chunks[cutter.chunk++]->bytes.size;
	cutter.home = cutter.chunk;
	cutter.home_offset = cutter.offset;
	/* Nothing marks the start of a perf record, so those are read from their chunk's. */
	if (cutter.chunk < track->chunk_count && track->chunks[0]->kind == CHUNK_TRACE && source) {
		cutter.into = source_wrap(source, offset - cutter.offset);
		cutter.offset += cutter.into;
		cutter.inside_record = cutter.into && source->find_record;
	}
	cutter.run_is_read = cutter.chunk == track->chunk_count;
	return cutter;
}

void cutter_free(struct cutter *cutter)
{
	bytes_free(&cutter->window);
}

static size_t held(const struct cutter *cutter)
{
	return cutter->window.size - cutter->used;
}

/* Reads until the window holds WANTED bytes, or the run ends. */
static bool fill(struct cutter *cutter, size_t wanted, struct error *err)
{
	while (!cutter->failed && !cutter->run_is_read && held(cutter) < wanted) {
		const struct chunk *const *chunk = &cutter->track->chunks[cutter->chunk];
		size_t size = min_u64((*chunk)->bytes.size - cutter->into, READ_SIZE);

		if (cutter->used)
			memmove(cutter->window.data, cutter->window.data + cutter->used,
				held(cutter));
		cutter->window.size -= cutter->used;
		cutter->used = 0;
		cutter->failed =
			size && !extent_read(&(*chunk)->bytes, cutter->into,
					     bytes_extend(&cutter->window, size), size, err);
		cutter->into += size;
		if (cutter->into < (*chunk)->bytes.size)
			continue;
		cutter->into = 0;
		cutter->run_is_read = ++cutter->chunk == cutter->track->chunk_count ||
				      !chunk_continues(chunk[0], chunk[1]);
	}
	return !cutter->failed;
}

static void begin_run(struct cutter *cutter)
{
	const struct chunk *before = cutter->track->chunks[cutter->chunk - 1];
	const struct chunk *next = cutter->track->chunks[cutter->chunk];
	const struct source *source = cutter->decoding->decoder->source;
	bool dropped = before->aux_flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_COLLISION);

	cutter->run_is_read = false;
	cutter->opening = GAP_MISSING;
	cutter->missing = UNKNOWN;
	if (before->generation != next->generation)
		return;
	if (next->position > chunk_end(before))
		cutter->missing = next->position - chunk_end(before);
	else if (dropped)
		cutter->opening = GAP_OVERFLOW;
	else if (!source || next->kind == CHUNK_SAMPLES || source->restarts)
		cutter->opening = GAP_START;
}

static void use(struct cutter *cutter, size_t size)
{
	const struct track *track = cutter->track;

	cutter->used += size;
	cutter->offset += size;
	while (cutter->home + 1 < track->chunk_count &&
	       cutter->offset - cutter->home_offset >= track->chunks[cutter->home]->bytes.size)
		cutter->home_offset += track->chunks[cutter->home++]->bytes.size;
}

/* Where to end a portion, near LIMIT. 0 if there is no such place. */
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

static size_t portion_size(struct cutter *cutter, struct error *err)
{
	const struct source *source = cutter->decoding->decoder->source;
	size_t size = 0;

	for (size_t limit = cutter->usual_size; !size; limit *= 2) {
		if (!fill(cutter, limit + (source ? LOOK_AHEAD : LARGEST_RECORD), err))
			return 0;
		if (held(cutter) <= limit)
			return held(cutter);
		size = find_cut(source, cutter->window.data + cutter->used, held(cutter), limit);
		if (!size && limit >= LARGEST_PORTION)
			size = limit;
	}
	return size;
}

static void start_portion(const struct cutter *cutter, struct portion *portion)
{
	const struct chunk *chunk = cutter->track->chunks[cutter->home];

	*portion = (struct portion){ .chunk = chunk,
				     .offset = cutter->offset,
				     .bytes = cutter->window.data + cutter->used,
				     .opening = cutter->opening,
				     .missing = cutter->missing,
				     .cpu = chunk->cpu,
				     .tid = chunk->tid,
				     .time_ns = chunk->time_ns,
				     .position = chunk->position +
						 (cutter->offset - cutter->home_offset) };
}

static bool cut_trace(struct cutter *cutter, struct portion *portion, struct error *err)
{
	const struct source *source = cutter->decoding->decoder->source;
	size_t size;

	if (source && cutter->inside_record &&
	    source->find_record(cutter->window.data + cutter->used, held(cutter), &size))
		use(cutter, size);
	cutter->inside_record = false;
	size = portion_size(cutter, err);
	if (!size || !fill(cutter, size + LOOK_AHEAD, err))
		return false;
	start_portion(cutter, portion);
	portion->size = size;
	portion->beyond = min_u64(held(cutter) - size, LOOK_AHEAD);
	portion->closing = !portion->beyond;
	if (portion->opening != GAP_NONE && source && source->marks_overflow &&
	    size >= source->record_size && source->marks_overflow(portion->bytes)) {
		portion->opening = GAP_OVERFLOW;
		portion->missing = UNKNOWN;
	}
	use(cutter, size);
	return true;
}

/* Each AUX sample is a run of trace by itself. False for a record that has none. */
static bool cut_sample(struct cutter *cutter, struct portion *portion)
{
	const struct event_finder *events = &cutter->decoding->world.events;
	struct record record;
	struct sample sample;

	start_portion(cutter, portion);
	if (!record_at(portion->bytes, held(cutter), &record)) {
		use(cutter, held(cutter));
		return false;
	}
	use(cutter, record.size);
	if (record.type != PERF_RECORD_SAMPLE ||
	    !record_read_sample(&record, &event_finder_event(events, &record)->attr.attr,
				&sample) ||
	    !sample.aux_size)
		return false;
	portion->offset += (uint64_t)(sample.aux - portion->bytes);
	portion->bytes += sample.aux - portion->bytes;
	portion->size = sample.aux_size;
	portion->closing = true;
	portion->tid = sample.stamp.tid;
	portion->cpu = sample.stamp.cpu;
	portion->time_ns = stamp_time(&sample.stamp);
	if (portion->opening == GAP_NONE)
		portion->opening = GAP_START;
	return true;
}

bool cutter_next(struct cutter *cutter, struct portion *portion, struct error *err)
{
	bool samples = cutter->decoding->decoder->source &&
		       cutter->track->chunks[0]->kind == CHUNK_SAMPLES;

	while (fill(cutter, LARGEST_RECORD, err)) {
		if (!held(cutter) && cutter->chunk == cutter->track->chunk_count)
			return false;
		if (!held(cutter)) {
			use(cutter, 0);
			begin_run(cutter);
		} else if (samples ? cut_sample(cutter, portion)
				   : cut_trace(cutter, portion, err)) {
			cutter->opening = GAP_NONE;
			cutter->missing = 0;
			return true;
		}
	}
	return false;
}
