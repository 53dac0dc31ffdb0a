/* Groups imported records by buffer, and sorts them by time. */
#include "store/perfdata/record_sorter.h"

#include <stdlib.h>

#include "base/cpus.h"
#include "base/memory.h"
#include "base/wait_records.h"
#include "store/perfdata/bounds.h"

enum {
	MAX_WAITING_BYTES = 8 << 20,
	/* Beyond this size, further state records are stored as sideband, in time order. */
	MAX_IMPORTED_STATE = 32 << 20,
};

struct record_stream {
	struct chunk next; /* the next chunk, except for its bytes */
	struct bytes records;
	uint64_t oldest, newest; /* of the waiting records */
	bool disordered;
};

static bool find_buffer(struct record_sorter *sorter, struct chunk *chunk, struct error *err)
{
	struct summary *summary = &sorter->metadata->snapshot->summary;
	uint32_t *slot = map_get(&sorter->buffers, chunk->idx);

	if (!slot && (chunk->idx >= MAX_BUFFERS || chunk->cpu >= MAX_CPUS))
		return fail(err, "it has more than %d buffers or %d CPUs", MAX_BUFFERS, MAX_CPUS);
	if (!slot) {
		slot = must_alloc(1, sizeof(*slot));
		*slot = (uint32_t)summary->buffer_count;
		map_put(&sorter->buffers, chunk->idx, slot);
		*ARRAY_ADD(summary->buffers, summary->buffer_count) = (struct buffer_summary){
			.index = chunk->idx,
			.cpu = chunk->cpu < 0 ? -1 : chunk->cpu,
			.tid = chunk->cpu < 0 ? chunk->tid : -1,
			.cpus = chunk->cpu < 0 ? NULL : must_format("%d", chunk->cpu),
			.size = UNKNOWN,
			.laps = { .certainty = CERTAINTY_UNKNOWN },
			.holds_ns = UNKNOWN,
			.from_ns = UNKNOWN,
			.to_ns = UNKNOWN,
			.pause_ns = UNKNOWN,
		};
	}
	chunk->buffer = *slot;
	summary->buffers[*slot].bytes += chunk->bytes.size;
	return true;
}

bool record_sorter_add_chunk(struct record_sorter *sorter, struct chunk chunk, struct error *err)
{
	struct snapshot *snapshot = sorter->metadata->snapshot;
	bool good = snapshot->chunk_count < MAX_CHUNKS ||
		    fail(err, "it has more than %d runs of trace or records", MAX_CHUNKS);

	if (good && (chunk.kind == CHUNK_SIDEBAND || find_buffer(sorter, &chunk, err))) {
		*ARRAY_ADD(snapshot->chunks, snapshot->chunk_count) = chunk;
		return true;
	}
	extent_release(&chunk.bytes);
	return false;
}

/* Each chunk is sorted by time. A chunk that starts before the previous one ended is a restart. */
static bool close_chunk(struct record_sorter *sorter, struct record_stream *stream, bool last,
			struct error *err)
{
	struct chunk chunk = stream->next;
	size_t size = stream->records.size;

	if (!size) {
		bytes_free(&stream->records);
		return true;
	}
	if (stream->disordered)
		records_sort(&stream->records, perf_metadata_events(sorter->metadata));
	if (last) {
		chunk.bytes = extent_adopt(stream->records.data, size);
		stream->records = (struct bytes){ 0 };
	} else if (spool_add(&sorter->spool, stream->records.data, size, err)) {
		chunk.bytes = extent_slice(&sorter->spool.all, sorter->spool.all.size - size, size);
		/* Keep the memory of a busy stream, which would only fault it in again. */
		stream->records.size = 0;
		if (size < stream->records.capacity / 4)
			bytes_free(&stream->records);
	} else {
		return false;
	}
	chunk.restart = stream->oldest < stream->next.time_ns;
	chunk.time_ns = stream->next.time_ns = stream->newest;
	stream->next.stream_offset += size;
	return record_sorter_add_chunk(sorter, chunk, err);
}

static bool close_chunks(struct record_sorter *sorter, bool last, struct error *err)
{
	struct record_stream *stream;

	sorter->waiting = 0;
	for (size_t at = 0; (stream = map_next(&sorter->streams, &at));)
		if (!close_chunk(sorter, stream, last, err))
			return false;
	return true;
}

static bool is_state_record(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT ||
	       type == PERF_RECORD_ITRACE_START ||
	       (type >= PERF_RECORD_NAMESPACES && type <= RECORD_HW_ID);
}

/* In a file with hardware trace, samples without AUX data are sideband. */
static enum chunk_kind kind_of(struct perf_metadata *metadata, const struct record *record)
{
	if (record->type != PERF_RECORD_SAMPLE)
		return CHUNK_SIDEBAND;
	if (!metadata->snapshot->trace_info ||
	    (event_finder_fields(perf_metadata_events(metadata), record) & PERF_SAMPLE_AUX))
		return CHUNK_SAMPLES;
	return CHUNK_SIDEBAND;
}

static bool is_for_waits(struct record_sorter *sorter, const struct record *record)
{
	const struct event_finder *events = perf_metadata_events(sorter->metadata);

	return event_is_for_waits(&event_finder_event(events, record)->attr.attr);
}

static struct record_stream *find_stream(struct record_sorter *sorter, const struct record *record,
					 const struct sample_id *sample_id)
{
	const struct event_id *id =
		sorter->metadata->indexed
			? map_get(&perf_metadata_events(sorter->metadata)->ids, sample_id->id)
			: NULL;
	struct chunk chunk = { .kind = kind_of(sorter->metadata, record), .cpu = -1, .tid = -1 };
	struct record_stream *stream;
	uint64_t key;

	if (is_for_waits(sorter, record)) {
		chunk.kind = CHUNK_SIDEBAND;
		chunk.idx = WAITS_IDX;
	} else if (id && id->index < MAX_BUFFERS) {
		chunk.idx = id->index;
		chunk.cpu = id->cpu;
		chunk.tid = id->cpu < 0 ? id->tid : -1;
	} else if (sample_id->cpu >= 0 && sample_id->cpu < MAX_CPUS) {
		chunk.idx = (uint32_t)sample_id->cpu;
		chunk.cpu = sample_id->cpu;
	}
	key = (uint64_t)chunk.kind << 32 | chunk.idx;
	stream = map_get(&sorter->streams, key);
	if (!stream) {
		stream = must_alloc(1, sizeof(*stream));
		stream->next = chunk;
		map_put(&sorter->streams, key, stream);
	}
	return stream;
}

bool record_sorter_add(struct record_sorter *sorter, const struct record *record, struct error *err)
{
	struct sample_id sample_id =
		event_finder_sample_id(perf_metadata_events(sorter->metadata), record);
	struct record_stream *stream;

	if (is_state_record(record->type) && !is_for_waits(sorter, record) &&
	    sorter->state.size < MAX_IMPORTED_STATE) {
		bytes_add(&sorter->state, record->bytes, record->size);
		return true;
	}
	stream = find_stream(sorter, record, &sample_id);
	if (!stream->records.size) {
		stream->oldest = stream->newest = sample_id.time;
		stream->disordered = false;
	}
	stream->disordered |= sample_id.time < stream->newest;
	stream->oldest = min_u64(stream->oldest, sample_id.time);
	stream->newest = max_u64(stream->newest, sample_id.time);
	bytes_add(&stream->records, record->bytes, record->size);
	sorter->waiting += record->size;
	return sorter->waiting < MAX_WAITING_BYTES || close_chunks(sorter, false, err);
}

bool record_sorter_finish(struct record_sorter *sorter, struct error *err)
{
	records_sort(&sorter->state, perf_metadata_events(sorter->metadata));
	if (sorter->state.size) {
		sorter->metadata->snapshot->state =
			extent_adopt(sorter->state.data, sorter->state.size);
		sorter->state = (struct bytes){ 0 };
	}
	return close_chunks(sorter, true, err);
}

static void free_stream(void *stream)
{
	bytes_free(&((struct record_stream *)stream)->records);
	free(stream);
}

void record_sorter_free(struct record_sorter *sorter)
{
	bytes_free(&sorter->state);
	map_free(&sorter->streams, free_stream);
	map_free(&sorter->buffers, free);
	extent_release(&sorter->spool.all);
}
