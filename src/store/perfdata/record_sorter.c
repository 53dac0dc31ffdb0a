#include "store/perfdata/record_sorter.h"

#include <stdlib.h>

#include "base/cpus.h"
#include "base/memory.h"
#include "store/perfdata/bounds.h"

enum {
	MAX_WAITING_BYTES = 8 << 20,
	/* Beyond this, records that set the scene go among the sideband, in their time. */
	MAX_SCENE_BYTES = 32 << 20,
};

struct open_idx {
	struct chunk next; /* what its next chunk will be, but for the bytes */
	struct bytes records;
	uint64_t oldest, newest; /* of the waiting records */
	bool disordered;
};

static bool find_buffer(struct record_sorter *sorter, struct chunk *chunk, struct error *err)
{
	struct summary *summary = &sorter->metadata->snapshot->summary;
	uint32_t *place = map_get(&sorter->buffers, chunk->idx);

	if (!place && (chunk->idx >= MAX_BUFFERS || chunk->cpu >= MAX_CPUS))
		return fail(err, "it has more than %d buffers or %d CPUs", MAX_BUFFERS, MAX_CPUS);
	if (!place) {
		place = must_alloc(1, sizeof(*place));
		*place = (uint32_t)summary->buffer_count;
		map_put(&sorter->buffers, chunk->idx, place);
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
	chunk->buffer = *place;
	summary->buffers[*place].bytes += chunk->bytes.size;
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

/* Each chunk is in order of time. One that starts before its predecessor ended is a restart. */
static bool close_chunk(struct record_sorter *sorter, struct open_idx *idx, bool last,
			struct error *err)
{
	struct chunk chunk = idx->next;
	size_t size = idx->records.size;

	if (!size) {
		bytes_free(&idx->records);
		return true;
	}
	if (idx->disordered)
		records_sort(&idx->records, perf_metadata_events(sorter->metadata));
	if (last) {
		chunk.bytes = extent_adopt(idx->records.data, size);
		idx->records = (struct bytes){ 0 };
	} else if (spool_add(&sorter->spool, idx->records.data, size, err)) {
		chunk.bytes = extent_slice(&sorter->spool.all, sorter->spool.all.size - size, size);
		/* A busy lane would only grow back, and fault its memory in again. */
		idx->records.size = 0;
		if (size < idx->records.capacity / 4)
			bytes_free(&idx->records);
	} else {
		return false;
	}
	chunk.restart = idx->oldest < idx->next.time_ns;
	chunk.time_ns = idx->next.time_ns = idx->newest;
	idx->next.stream_offset += size;
	return record_sorter_add_chunk(sorter, chunk, err);
}

static bool close_chunks(struct record_sorter *sorter, bool last, struct error *err)
{
	struct open_idx *idx;

	sorter->waiting = 0;
	for (size_t at = 0; (idx = map_next(&sorter->sorter, &at));)
		if (!close_chunk(sorter, idx, last, err))
			return false;
	return true;
}

static bool sets_the_scene(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT ||
	       type == PERF_RECORD_ITRACE_START ||
	       (type >= PERF_RECORD_NAMESPACES && type <= RECORD_HW_ID);
}

/* Beside hardware trace, other events' samples only help to explain it. */
static enum chunk_kind kind_of(struct perf_metadata *metadata, const struct record *record)
{
	if (record->type != PERF_RECORD_SAMPLE)
		return CHUNK_SIDEBAND;
	if (!metadata->snapshot->trace_info ||
	    (event_finder_fields(perf_metadata_events(metadata), record) & PERF_SAMPLE_AUX))
		return CHUNK_SAMPLES;
	return CHUNK_SIDEBAND;
}

static struct open_idx *find_idx(struct record_sorter *sorter, const struct record *record,
				 const struct sample_id *sample_id)
{
	const struct event_id *id =
		sorter->metadata->indexed
			? map_get(&perf_metadata_events(sorter->metadata)->ids, sample_id->id)
			: NULL;
	struct chunk chunk = { .kind = kind_of(sorter->metadata, record), .cpu = -1, .tid = -1 };
	struct open_idx *idx;
	uint64_t key;

	if (id && id->index < MAX_BUFFERS) {
		chunk.idx = id->index;
		chunk.cpu = id->cpu;
		chunk.tid = id->cpu < 0 ? id->tid : -1;
	} else if (sample_id->cpu >= 0 && sample_id->cpu < MAX_CPUS) {
		chunk.idx = (uint32_t)sample_id->cpu;
		chunk.cpu = sample_id->cpu;
	}
	key = (uint64_t)chunk.kind << 32 | chunk.idx;
	idx = map_get(&sorter->sorter, key);
	if (!idx) {
		idx = must_alloc(1, sizeof(*idx));
		idx->next = chunk;
		map_put(&sorter->sorter, key, idx);
	}
	return idx;
}

bool record_sorter_add(struct record_sorter *sorter, const struct record *record, struct error *err)
{
	struct sample_id sample_id =
		event_finder_sample_id(perf_metadata_events(sorter->metadata), record);
	struct open_idx *idx;

	if (sets_the_scene(record->type) && sorter->state.size < MAX_SCENE_BYTES) {
		bytes_add(&sorter->state, record->bytes, record->size);
		return true;
	}
	idx = find_idx(sorter, record, &sample_id);
	if (!idx->records.size) {
		idx->oldest = idx->newest = sample_id.time;
		idx->disordered = false;
	}
	idx->disordered |= sample_id.time < idx->newest;
	idx->oldest = min_u64(idx->oldest, sample_id.time);
	idx->newest = max_u64(idx->newest, sample_id.time);
	bytes_add(&idx->records, record->bytes, record->size);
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

static void free_idx(void *idx)
{
	bytes_free(&((struct open_idx *)idx)->records);
	free(idx);
}

void record_sorter_free(struct record_sorter *sorter)
{
	bytes_free(&sorter->state);
	map_free(&sorter->sorter, free_idx);
	map_free(&sorter->buffers, free);
	extent_release(&sorter->spool.all);
}
