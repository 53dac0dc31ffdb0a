/* Joins AUXTRACE payloads into streams, and counts their losses. */
#include "store/perfdata/perf_traces.h"

#include <stdlib.h>

#include "arch/source.h"
#include "base/memory.h"
#include "base/search.h"
#include "store/perfdata/bounds.h"
#include "store/perfdata/perf_format.h"

enum {
	MAX_PADDING = 7, /* perf pads a payload with zeros to a multiple of 8 */
	COMPARE_BYTES = 16 << 10,
};

struct part {
	struct chunk chunk;
	uint64_t offset; /* the AUX offset of its first byte, from the file */
};

struct stream {
	struct part *parts;
	size_t count;
	uint64_t end;       /* the offset after the latest record, including padding */
	uint64_t run_bytes; /* since the last restart */
	bool broken;
	bool wrapped;
};

/* The end of an AUX transaction. A decoder must resynchronize after it. */
struct aux_mark {
	uint64_t owner;
	uint64_t end;
	uint64_t time;
	uint32_t flags;
};

static uint64_t owner_of(int32_t cpu, int32_t tid)
{
	return cpu >= 0 ? (uint64_t)cpu : UINT64_C(1) << 32 | (uint32_t)tid;
}

static const struct source *source_of(const struct perf_traces *traces)
{
	return source_of_snapshot(traces->sorter->metadata->snapshot);
}

/* Counts the trailing zero bytes, up to MAX. Returns 0 if they cannot be read. */
static size_t trailing_zeros(const struct extent *bytes, size_t max)
{
	uint8_t tail[MAX_PERF_SKIPS];
	size_t size = min_u64(max, bytes->size), zeros = 0;
	struct error ignored;

	if (!extent_read(bytes, bytes->size - size, tail, size, &ignored))
		return 0;
	while (zeros < size && !tail[size - 1 - zeros])
		zeros++;
	return zeros;
}

/* The stream's last SIZE bytes. */
static struct extent tail_of(const struct stream *stream, uint64_t size)
{
	size_t first = stream->count;
	struct extent *parts, all, tail;
	uint64_t found = 0;

	while (found < size)
		found += stream->parts[--first].chunk.bytes.size;
	parts = must_alloc(stream->count - first, sizeof(*parts));
	for (size_t i = first; i < stream->count; i++)
		parts[i - first] = extent_slice(&stream->parts[i].chunk.bytes, 0, UNKNOWN);
	all = extent_join(parts, stream->count - first);
	tail = extent_slice(&all, found - size, size);
	extent_release(&all);
	return tail;
}

/* Whether PAYLOAD starts with the last SIZE bytes of the stream, not counting its PADDING. */
static bool repeats(const struct stream *stream, size_t padding, const struct extent *payload,
		    uint64_t size)
{
	uint8_t old[COMPARE_BYTES], new[COMPARE_BYTES];
	struct error ignored;
	struct extent tail;
	bool same = true;

	if (size > payload->size || size + padding > stream->run_bytes)
		return false;
	tail = tail_of(stream, size + padding);
	for (uint64_t at = 0; same && at < size; at += COMPARE_BYTES) {
		size_t step = min_u64(size - at, COMPARE_BYTES);

		same = extent_read(&tail, at, old, step, &ignored) &&
		       extent_read(payload, at, new, step, &ignored) && memcmp(old, new, step) == 0;
	}
	extent_release(&tail);
	return same;
}

/*
 * Returns how many leading bytes of a payload at OFFSET are already in the stream, assuming that
 * the stream ends in PADDING bytes. Returns UNKNOWN if the payload does not continue the stream.
 *
 * In snapshot mode, OFFSET refers to a buffer whose size is a power of two and at least the size of
 * the payload. That leaves one possible overlap, which is confirmed by comparing the bytes. If the
 * record size is not a power of two, as with BTS, the end of the buffer is unused, and there is a
 * second possible overlap.
 */
static uint64_t find_overlap(const struct perf_traces *traces, const struct stream *stream,
			     size_t padding, uint64_t offset, const struct extent *payload)
{
	uint64_t end = stream->end - padding, lap = power_of_two_above(payload->size);
	uint64_t overlap = (end - offset - 1) % lap + 1;
	uint64_t record = source_of(traces)->record_size;
	bool uneven = record & (record - 1);

	if (offset >= end)
		return offset == end ? 0 : UNKNOWN;
	if (uneven)
		overlap = round_up(overlap, record);
	if (repeats(stream, padding, payload, overlap))
		return overlap;
	if (uneven && overlap > record && repeats(stream, padding, payload, overlap - record))
		return overlap - record;
	return UNKNOWN;
}

/* Calls find_overlap with each possible length of padding, and removes the padding that matches. */
static uint64_t join(struct perf_traces *traces, struct stream *stream, uint64_t offset,
		     const struct extent *payload)
{
	struct extent *last = &stream->parts[stream->count - 1].chunk.bytes;
	size_t zeros = trailing_zeros(last, MAX_PADDING);
	size_t padding = stream->end - offset <= zeros ? stream->end - offset : 0;

	for (; padding <= zeros; padding++) {
		uint64_t overlap = find_overlap(traces, stream, padding, offset, payload);

		if (overlap == UNKNOWN)
			continue;
		last->size -= padding;
		stream->run_bytes -= padding;
		return overlap;
	}
	return UNKNOWN;
}

static void extend_stream(struct perf_traces *traces, struct stream *stream, struct part part,
			  const struct extent *payload)
{
	uint64_t overlap = stream->count ? join(traces, stream, part.offset, payload) : UNKNOWN;

	stream->wrapped |= stream->count && overlap && part.offset < stream->end;
	stream->end = part.offset + payload->size;
	if (overlap == UNKNOWN) {
		stream->broken |= stream->count > 0;
		stream->run_bytes = overlap = 0;
		part.chunk.restart = true;
	}
	traces->repeated_bytes += overlap;
	if (overlap == payload->size)
		return;
	part.offset += overlap;
	part.chunk.bytes = extent_slice(payload, overlap, UNKNOWN);
	stream->run_bytes += part.chunk.bytes.size;
	*ARRAY_ADD(stream->parts, stream->count) = part;
}

bool perf_traces_add(struct perf_traces *traces, struct cursor body, const struct extent *payload,
		     struct error *err)
{
	struct part part = { .chunk = { .kind = CHUNK_TRACE, .time_ns = UNKNOWN } };
	size_t skipped = source_of(traces)->perf_skips;
	struct extent trace = *payload;
	struct stream *stream;

	cursor_u64(&body);
	part.offset = cursor_u64(&body);
	part.chunk.reference = cursor_u64(&body);
	part.chunk.idx = cursor_u32(&body);
	part.chunk.tid = (int32_t)cursor_u32(&body);
	part.chunk.cpu = (int32_t)cursor_u32(&body);
	/* Remove the zeros that auxtop's export appends for perf to ignore. */
	if (skipped && trailing_zeros(&trace, skipped) == skipped)
		trace.size -= skipped;
	if (!trace.size)
		return true;
	if (++traces->part_count > MAX_CHUNKS || part.chunk.idx >= MAX_BUFFERS)
		return fail(err, "it has more than %d AUXTRACE records or %d buffers", MAX_CHUNKS,
			    MAX_BUFFERS);
	stream = map_get(&traces->streams, part.chunk.idx);
	if (!stream) {
		stream = must_alloc(1, sizeof(*stream));
		map_put(&traces->streams, part.chunk.idx, stream);
	}
	extend_stream(traces, stream, part, &trace);
	return true;
}

static void count_losses(struct perf_traces *traces, uint64_t owner, uint64_t flags, uint64_t lost)
{
	struct loss_flags *counts = map_get(&traces->losses, owner);

	if (!counts) {
		counts = must_alloc(1, sizeof(*counts));
		map_put(&traces->losses, owner, counts);
	}
	counts->truncated += !!(flags & PERF_AUX_FLAG_TRUNCATED);
	counts->partial += !!(flags & PERF_AUX_FLAG_PARTIAL);
	counts->collision += !!(flags & PERF_AUX_FLAG_COLLISION);
	counts->lost_records += lost;
}

/* Identifies the buffer that a record came from, by ID_INDEX or else by the record's sample ID. */
static uint64_t record_owner(struct perf_metadata *metadata, const struct sample_id *sample_id)
{
	const struct event_id *id =
		metadata->indexed ? map_get(&perf_metadata_events(metadata)->ids, sample_id->id)
				  : NULL;

	/* Older exports of CoreSight have the first CPU's ID in every AUX record. */
	if (!id || (id->cpu >= 0 && sample_id->cpu >= 0))
		return owner_of(sample_id->cpu, sample_id->tid);
	return owner_of(id->cpu, id->tid);
}

bool perf_traces_account(struct perf_traces *traces, const struct record *record)
{
	struct perf_metadata *metadata = traces->sorter->metadata;
	struct sample_id sample_id = event_finder_sample_id(perf_metadata_events(metadata), record);
	uint64_t owner = record_owner(metadata, &sample_id);
	struct aux_record aux;
	bool overwritten;

	if (record->type == PERF_RECORD_LOST) {
		count_losses(traces, owner, 0, record_lost_count(record));
		return true;
	}
	record_read_aux(record, &aux);
	overwritten = aux.flags & PERF_AUX_FLAG_OVERWRITE;
	count_losses(traces, owner, aux.flags, 0);
	traces->overwritten |= overwritten;
	if (!source_of(traces)->perf_needs_aux || !aux.size)
		return true;
	traces->raw |= (aux.flags & AUX_FLAG_RAW) != 0;
	if (traces->mark_count < MAX_CHUNKS)
		*ARRAY_ADD(traces->marks, traces->mark_count) =
			(struct aux_mark){ owner, aux.offset + (overwritten ? 0 : aux.size),
					   sample_id.time, (uint32_t)aux.flags };
	return false;
}

static int compare_marks(const void *left, const void *right)
{
	const struct aux_mark *a = left, *b = right;

	return a->owner != b->owner ? compare_u64(a->owner, b->owner) : compare_u64(a->end, b->end);
}

/* Returns the owner's first transaction end after OFFSET, or NULL. */
static const struct aux_mark *next_mark(const struct perf_traces *traces, uint64_t owner,
					uint64_t offset)
{
	struct aux_mark key = { .owner = owner, .end = offset + 1 };
	size_t at =
		lower_bound(&key, traces->marks, traces->mark_count, sizeof(key), compare_marks);

	if (offset == UINT64_MAX || at == traces->mark_count || traces->marks[at].owner != owner)
		return NULL;
	return &traces->marks[at];
}

/* Adds PART as one chunk, or as one chunk per AUX transaction if those are known. */
static bool add_part(struct perf_traces *traces, const struct part *part, uint64_t *stream_offset,
		     struct error *err)
{
	uint64_t owner = owner_of(part->chunk.cpu, part->chunk.tid), whole = part->chunk.bytes.size;

	for (uint64_t at = 0, size; at < whole; at += size) {
		const struct aux_mark *mark = next_mark(traces, owner, part->offset + at);
		struct chunk chunk = part->chunk;

		size = mark ? mark->end - (part->offset + at) : UNKNOWN;
		if (mark && size <= whole - at) {
			chunk.time_ns = mark->time;
			chunk.aux_flags = mark->flags;
		}
		if (sub_sat(whole - at, size) <= MAX_PADDING)
			size = whole - at;
		chunk.restart |= traces->mark_count > 0;
		chunk.aux_flags |= traces->raw ? AUX_FLAG_RAW : 0;
		chunk.stream_offset = *stream_offset;
		chunk.bytes = extent_slice(&part->chunk.bytes, at, size);
		*stream_offset += size;
		if (!record_sorter_add_chunk(traces->sorter, chunk, err))
			return false;
	}
	return true;
}

/* A perf.data never records how much trace was lost. At best it shows that none was. */
static void finish_buffer(const struct perf_traces *traces, struct buffer_summary *buffer)
{
	const struct loss_flags *flags;
	const struct stream *stream = map_get(&traces->streams, buffer->index);
	bool lossy = false;

	for (size_t at = 0;
	     buffer->cpu < 0 && buffer->tid < 0 && (flags = map_next(&traces->losses, &at));)
		buffer->flags.lost_records += flags->lost_records;
	flags = map_get(&traces->losses, owner_of(buffer->cpu, buffer->tid));
	if (flags && (buffer->cpu >= 0 || buffer->tid >= 0))
		buffer->flags = *flags;
	if (stream) {
		buffer->wrapped = stream->wrapped;
		lossy = stream->broken;
	}
	lossy |= buffer->flags.truncated || buffer->flags.partial || buffer->flags.collision ||
		 buffer->flags.lost_records;
	if (lossy || traces->overwritten)
		buffer->lost = tally_of(0, CERTAINTY_UNKNOWN);
}

bool perf_traces_finish(struct perf_traces *traces, struct error *err)
{
	const struct snapshot *snapshot = traces->sorter->metadata->snapshot;
	size_t flag = source_of(traces)->snapshot_word;
	const struct stream *stream;

	if (traces->mark_count)
		qsort(traces->marks, traces->mark_count, sizeof(*traces->marks), compare_marks);
	traces->overwritten |= (flag && info_word(snapshot, flag) == 1) ||
			       snapshot->events[0].attr.attr.write_backward;
	for (size_t at = 0; (stream = map_next(&traces->streams, &at));) {
		uint64_t stream_offset = 0;

		traces->overwritten |= stream->wrapped;
		for (size_t i = 0; i < stream->count; i++)
			if (!add_part(traces, &stream->parts[i], &stream_offset, err))
				return false;
	}
	for (size_t i = 0; i < snapshot->summary.buffer_count; i++)
		finish_buffer(traces, &snapshot->summary.buffers[i]);
	return true;
}

static void free_stream(void *item)
{
	struct stream *stream = item;

	for (size_t i = 0; i < stream->count; i++)
		extent_release(&stream->parts[i].chunk.bytes);
	free(stream->parts);
	free(stream);
}

void perf_traces_free(struct perf_traces *traces)
{
	map_free(&traces->streams, free_stream);
	map_free(&traces->losses, free);
	free(traces->marks);
}
