/* Merges the events, records, buffers and objects of snapshots, and drops repeated bytes. */
#include "store/merge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "arch/source.h"
#include "base/memory.h"
#include "base/periods.h"
#include "base/records.h"
#include "base/streams.h"
#include "base/text.h"
#include "base/units.h"
#include "base/wait_records.h"
#include "store/perfdata/bounds.h"

#define EXCHANGE(a, b)                                                                             \
	do {                                                                                       \
		__typeof__(a) held = (a);                                                          \
		(a) = (b);                                                                         \
		(b) = held;                                                                        \
	} while (0)

struct version {
	uint64_t recording;
	struct build_id build_id;
};

struct merger {
	struct snapshot *first; /* the only snapshot, until a second is added */
	struct snapshot *merged;
	struct snapshot older; /* holds only the trace information of earlier snapshots */
	struct bytes state;
	struct map records; /* these three are sets */
	struct map ids;
	struct map recordings;
	struct map buffers; /* these two hold indices into MERGED */
	struct map objects;
	struct map files;        /* struct version, by path and inode */
	char previous[64];       /* the ID of the recording before the latest */
	uint64_t recording;      /* the hash of the latest recording's ID */
	uint64_t synthesized_ns; /* the time given to a later recording's records of time 0 */
	uint32_t generation;     /* the first generation of the latest recording */
	uint32_t next_generation;
};

struct merger *merger_new(void)
{
	return must_alloc(1, sizeof(struct merger));
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return text ? XXH64(text, strlen(text), seed) : seed;
}

/* Returns the array index for KEY. A new key is assigned COUNT, the current length of the array. */
static size_t index_of(struct map *indices, uint64_t key, size_t count)
{
	if (!map_get(indices, key))
		map_put(indices, key, must_copy(&count, 1, sizeof(count)));
	return *(size_t *)map_get(indices, key);
}

static bool same_buffers(const struct merger *merger, const struct summary *summary)
{
	for (size_t i = 0; i < summary->buffer_count; i++) {
		const struct buffer_summary *buffer = &summary->buffers[i];
		const size_t *at = map_get(&merger->buffers, buffer->index);
		const struct buffer_summary *known =
			at ? &merger->merged->summary.buffers[*at] : buffer;

		if (known->cpu != buffer->cpu || known->tid != buffer->tid)
			return false;
	}
	return true;
}

static bool same_trace_info(const struct snapshot *a, const struct snapshot *b)
{
	return a->trace_format == b->trace_format && a->trace_info_count == b->trace_info_count &&
	       (!a->trace_info_count ||
		memcmp(a->trace_info, b->trace_info, 8 * a->trace_info_count) == 0);
}

/* Returns the attributes without the fields that change on reopening and do not affect decoding. */
static union event_attr comparable_attr(const struct snapshot_event *event)
{
	union event_attr copy = event->attr;
	struct perf_event_attr *attr = &copy.attr;

	attr->size = attr->wakeup_events = attr->aux_watermark = attr->aux_sample_size = 0;
	attr->disabled = attr->enable_on_exec = attr->watermark = attr->write_backward = 0;
	if (attr->sample_type & PERF_SAMPLE_PERIOD)
		attr->sample_period = attr->freq = 0;
	return copy;
}

/* Returns the equivalent event in MERGED, or NULL. */
static struct snapshot_event *same_event(const struct snapshot *merged,
					 const struct snapshot_event *event)
{
	union event_attr wanted = comparable_attr(event);

	for (size_t i = 0; i < merged->event_count; i++) {
		union event_attr known = comparable_attr(&merged->events[i]);

		if (memcmp(known.words, wanted.words, sizeof(known.words)) == 0 &&
		    hash_text(merged->events[i].name, 0) == hash_text(event->name, 0))
			return &merged->events[i];
	}
	return NULL;
}

/*
 * A report counts one event, and the user could not select between two events that differ only in
 * their options.
 */
static bool has_new_event(const struct snapshot *merged, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->event_count; i++) {
		const struct snapshot_event *event = &snapshot->events[i];

		if (event_is_requested(&event->attr.attr) && !same_event(merged, event))
			return true;
	}
	return false;
}

/* Returns the reason why SNAPSHOT's recording cannot be appended to the latest one, or NULL. */
static const char *incompatibility(const struct merger *merger, const struct snapshot *snapshot)
{
	const struct summary *known = &merger->merged->summary, *summary = &snapshot->summary;

	if (!known->boot || !summary->boot || strcmp(known->boot, summary->boot) != 0)
		return "they may be from different machines or boots";
	if (hash_text(known->event, 0) != hash_text(summary->event, 0) ||
	    !same_trace_info(merger->merged, snapshot))
		return "they recorded different events";
	if (!same_buffers(merger, summary))
		return "they have different CPUs or threads";
	if (has_new_event(merger->merged, snapshot))
		return "they were made with different options";
	if (map_get(&merger->recordings, hash_text(summary->recording, 0)))
		return "they ran at the same time";
	for (size_t i = 0; i < summary->buffer_count; i++)
		if (summary->buffers[i].from_ns < known->time_ns)
			return "they ran at the same time";
	return NULL;
}

static bool refuse(const struct merger *merger, const struct snapshot *snapshot, const char *why,
		   struct error *err)
{
	const char *id = snapshot->summary.recording;

	error_set(err, "recordings %s and %s cannot be merged: %s", merger->previous,
		  id ? id : "unknown", why);
	return fail_remedy(err, "pick one with --recording ID; 'auxtop ls' lists them all");
}

/* The records identify a file by path and inode, and a rebuilt file often reuses both. */
static bool check_versions(struct merger *merger, const struct snapshot *snapshot,
			   struct error *err)
{
	for (size_t i = 0; i < snapshot->object_count; i++) {
		const struct snapshot_object *object = &snapshot->objects[i];
		uint64_t key = hash_text(object->path, object->inode ^ object->device << 32);
		struct version now = { merger->recording, object->build_id };
		const struct version *known = map_get(&merger->files, key);
		char why[256];

		if (!now.build_id.size)
			continue;
		if (!known)
			map_put(&merger->files, key, must_copy(&now, 1, sizeof(now)));
		if (!known || known->recording == now.recording ||
		    build_id_equal(&known->build_id, &now.build_id))
			continue;
		text_format(why, sizeof(why), "%s changed between them", object->path);
		return refuse(merger, snapshot, why, err);
	}
	return true;
}

static bool enter_recording(struct merger *merger, const struct snapshot *snapshot,
			    struct error *err)
{
	const struct summary *known = &merger->merged->summary, *summary = &snapshot->summary;
	uint64_t recording = hash_text(summary->recording, 0);
	const char *why;

	if (merger->recordings.count && recording == merger->recording)
		return true;
	text_copy(merger->previous, sizeof(merger->previous),
		  known->recording ? known->recording : "unknown");
	if (merger->recordings.count && (why = incompatibility(merger, snapshot)))
		return refuse(merger, snapshot, why, err);
	if (merger->recordings.count) {
		merger->synthesized_ns = known->time_ns;
		for (size_t i = 0; i < known->buffer_count; i++)
			if (known->buffers[i].to_ns != UNKNOWN)
				merger->synthesized_ns =
					max_u64(merger->synthesized_ns, known->buffers[i].to_ns);
	}
	map_put(&merger->recordings, recording, merger);
	merger->recording = recording;
	merger->generation = merger->next_generation;
	return true;
}

static void merge_events(struct merger *merger, struct snapshot *snapshot)
{
	struct snapshot *merged = merger->merged;

	for (size_t i = 0; i < snapshot->event_count; i++) {
		struct snapshot_event *event = &snapshot->events[i];
		struct snapshot_event *known = same_event(merged, event);

		if (!known) {
			known = ARRAY_ADD(merged->events, merged->event_count);
			known->attr = event->attr;
			EXCHANGE(known->name, event->name);
		}
		for (size_t j = 0; j < event->id_count; j++)
			if (!map_put(&merger->ids, event->ids[j].id, merger))
				*ARRAY_ADD(known->ids, known->id_count) = event->ids[j];
	}
}

/*
 * The synthesized records of a later recording have time 0, so they would change the threads and
 * mappings of the earlier recording. This gives them the time at which the earlier one ended.
 */
static void set_synthesized_time(struct merger *merger, const struct record *record,
				 uint64_t fields)
{
	const uint64_t from_time = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
				   PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	size_t back = 8 * (size_t)__builtin_popcountll(fields & from_time);

	if ((fields & PERF_SAMPLE_TIME) && back + RECORD_HEADER_SIZE <= record->size)
		memcpy(merger->state.data + merger->state.size - back, &merger->synthesized_ns, 8);
}

static bool merge_state(struct merger *merger, const struct snapshot *snapshot, struct error *err)
{
	struct record_reader reader = { .from = &snapshot->state };
	struct event_finder events = event_finder_of(snapshot);
	/* A record that is repeated after the events were reopened differs only in its ID. */
	size_t id_size = snapshot->events[0].attr.attr.sample_type & PERF_SAMPLE_IDENTIFIER ? 8 : 0;
	struct record record;

	while (merger->state.size <= MAX_STATE_BYTES && record_reader_next(&reader, &record, err)) {
		unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
		uint64_t seed = mode == PERF_RECORD_MISC_KERNEL ? 0 : merger->recording;

		if (map_put(&merger->records,
			    XXH3_64bits_withSeed(record.bytes, record.size - id_size, seed),
			    merger))
			continue;
		bytes_add(&merger->state, record.bytes, record.size);
		if (seed && merger->synthesized_ns &&
		    !event_finder_sample_id(&events, &record).time)
			set_synthesized_time(merger, &record,
					     event_finder_fields(&events, &record));
	}
	event_finder_free(&events);
	if (!record_reader_end(&reader))
		return false;
	if (merger->state.size <= MAX_STATE_BYTES)
		return true;
	error_set(err, "the snapshots' threads and mappings take more than %s",
		  format_size(MAX_STATE_BYTES).text);
	return fail_remedy(err, "merge fewer at a time, with --id FIRST-LAST");
}

static uint64_t add_known(uint64_t a, uint64_t b)
{
	return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : a + b;
}

/* Adds OLDER's counters to NEWER. Bytes are counted later, from the chunks that remain. */
static void add_counters(struct buffer_summary *newer, const struct buffer_summary *older)
{
	newer->lost = tally_add(newer->lost, older->lost);
	newer->wrapped |= older->wrapped;
	newer->from_ns = min_u64(newer->from_ns, older->from_ns);
	newer->to_ns = newer->to_ns == UNKNOWN ? older->to_ns : newer->to_ns;
	newer->pause_ns = add_known(newer->pause_ns, older->pause_ns);
	newer->flags.truncated += older->flags.truncated;
	newer->flags.partial += older->flags.partial;
	newer->flags.collision += older->flags.collision;
	newer->flags.lost_records += older->flags.lost_records;
}

static uint32_t renumber(struct merger *merger, uint32_t generation)
{
	generation += merger->generation;
	if (generation >= merger->next_generation)
		merger->next_generation = generation + 1;
	return generation;
}

static void merge_buffers(struct merger *merger, struct snapshot *snapshot)
{
	struct summary *merged = &merger->merged->summary;
	size_t first = merger->merged->period_count;

	saved_periods_add(&merger->merged->periods, &merger->merged->period_count, snapshot);
	for (size_t i = first; i < merger->merged->period_count; i++)
		merger->merged->periods[i].generation += merger->generation;
	for (size_t i = 0; i < snapshot->summary.buffer_count; i++) {
		struct buffer_summary *buffer = &snapshot->summary.buffers[i], newer = *buffer;
		size_t at = index_of(&merger->buffers, buffer->index, merged->buffer_count);

		if (at == merged->buffer_count)
			(void)ARRAY_ADD(merged->buffers, merged->buffer_count);
		else
			add_counters(&newer, &merged->buffers[at]);
		newer.generation = renumber(merger, newer.generation);
		newer.since_ns = newer.until_ns = 0;
		buffer->cpus = merged->buffers[at].cpus;
		merged->buffers[at] = newer;
	}
}

static void merge_chunks(struct merger *merger, struct snapshot *snapshot)
{
	const struct summary *summary = &snapshot->summary;
	struct snapshot *merged = merger->merged;

	for (size_t i = 0; i < snapshot->chunk_count; i++) {
		struct chunk chunk = snapshot->chunks[i];

		chunk.generation = renumber(merger, chunk.generation);
		chunk.buffer = chunk.buffer < summary->buffer_count
				       ? (uint32_t)index_of(&merger->buffers,
							    summary->buffers[chunk.buffer].index, 0)
				       : 0;
		*ARRAY_ADD(merged->chunks, merged->chunk_count) = chunk;
	}
	snapshot->chunk_count = 0;
}

/* The newest contents are kept, because a JIT map only grows. */
static void merge_objects(struct merger *merger, struct snapshot *snapshot)
{
	struct snapshot *merged = merger->merged;

	for (size_t i = 0; i < snapshot->object_count; i++) {
		struct snapshot_object *object = &snapshot->objects[i], *known;
		uint64_t seed =
			object->kind == OBJECT_JIT_MAP ? 0 : object->inode ^ object->device << 32;
		uint64_t key = hash_text(object->path,
					 XXH64(object->build_id.bytes, BUILD_ID_BYTES, seed));
		size_t at = index_of(&merger->objects, key, merged->object_count);
		uint64_t uses;

		if (at == merged->object_count)
			(void)ARRAY_ADD(merged->objects, merged->object_count);
		known = &merged->objects[at];
		uses = known->uses + object->uses;
		if (object->contents.size || !known->contents.size)
			EXCHANGE(*known, *object);
		known->uses = uses;
	}
}

/* Each title has its time, so the decoder can tell apart processes that had the same pid. */
static void merge_titles(struct snapshot *merged, struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->title_count; i++)
		*ARRAY_ADD(merged->titles, merged->title_count) = snapshot->titles[i];
	snapshot->title_count = 0;
}

static void merge_trace_info(struct snapshot *newer, const struct snapshot *older)
{
	if (source_of_snapshot(newer)->merge_info)
		source_of_snapshot(newer)->merge_info(newer, older);
}

static void exchange_trace_info(struct snapshot *a, struct snapshot *b)
{
	EXCHANGE(a->trace_format, b->trace_format);
	EXCHANGE(a->trace_info, b->trace_info);
	EXCHANGE(a->trace_info_count, b->trace_info_count);
}

/* Gives MERGED the summary and metadata of the newer SNAPSHOT, which gets the old ones to free. */
static void swap_metadata(struct snapshot *merged, struct snapshot *snapshot, bool first)
{
	struct summary *newer = &merged->summary, *older = &snapshot->summary;

	EXCHANGE(*newer, *older);
	EXCHANGE(newer->buffers, older->buffers);
	EXCHANGE(newer->buffer_count, older->buffer_count);
	if (!first) {
		newer->pause_ns = add_known(newer->pause_ns, older->pause_ns);
		newer->gap_ns = older->gap_ns == UNKNOWN ? newer->gap_ns
							 : add_known(newer->gap_ns, older->gap_ns);
	}
	merged->call = snapshot->call;
	EXCHANGE(merged->normal_calls, snapshot->normal_calls);
	EXCHANGE(merged->normal_call_count, snapshot->normal_call_count);
	EXCHANGE(merged->machine, snapshot->machine);
	/*
	 * On arm64, CYCLES is the epoch of the scheduler clock, and it advances. Keep the oldest,
	 * because the conversion would place earlier ticks a whole counter period too late.
	 */
	if (merged->conversion.is_short)
		snapshot->conversion.cycles =
			min_u64(snapshot->conversion.cycles, merged->conversion.cycles);
	EXCHANGE(merged->conversion, snapshot->conversion);
	merged->monotonic_offset_ns = snapshot->monotonic_offset_ns;
	exchange_trace_info(merged, snapshot);
	if (snapshot->tracing_data.size)
		EXCHANGE(merged->tracing_data, snapshot->tracing_data);
}

static bool merge_one(struct merger *merger, struct snapshot *snapshot, struct error *err)
{
	bool first = !merger->recordings.count;
	bool good = enter_recording(merger, snapshot, err) &&
		    check_versions(merger, snapshot, err) && merge_state(merger, snapshot, err);

	if (good) {
		merge_events(merger, snapshot);
		merge_buffers(merger, snapshot);
		merge_chunks(merger, snapshot);
		merge_objects(merger, snapshot);
		merge_titles(merger->merged, snapshot);
		swap_metadata(merger->merged, snapshot, first);
		merge_trace_info(snapshot, &merger->older);
		exchange_trace_info(snapshot, &merger->older);
	}
	snapshot_free(snapshot);
	return good;
}

bool merger_add(struct merger *merger, struct snapshot *snapshot, struct error *err)
{
	struct snapshot *first = merger->first;

	if (!first && !merger->merged) {
		merger->first = snapshot;
		return true;
	}
	merger->first = NULL;
	if (first)
		merger->merged = snapshot_new();
	if (!first || merge_one(merger, first, err))
		return merge_one(merger, snapshot, err);
	snapshot_free(snapshot);
	return false;
}

/* Removes the bytes that the chunk BEFORE already has. Returns false if nothing is left. */
static bool trim(struct chunk *chunk, const struct chunk *before)
{
	uint64_t overlap = before ? sub_sat(chunk_end(before), chunk->stream_offset) : 0;

	if (overlap >= chunk->bytes.size)
		return false;
	chunk->stream_offset += overlap;
	chunk->bytes.offset += overlap;
	chunk->bytes.size -= overlap;
	chunk->repeated = sub_sat(chunk->repeated, overlap);
	chunk->restart &= !overlap;
	return true;
}

static void drop_repeats(struct snapshot *merged)
{
	struct summary *summary = &merged->summary;
	const struct chunk **order = chunks_by_stream(merged);
	struct chunk *kept = must_alloc(merged->chunk_count, sizeof(*kept));
	uint64_t *gaps = must_alloc(summary->buffer_count, sizeof(*gaps));
	size_t count = 0;

	for (size_t i = 0; i < summary->buffer_count; i++)
		summary->buffers[i].bytes = summary->buffers[i].repeated_bytes = 0;
	for (size_t i = 0; i < merged->chunk_count; i++) {
		struct chunk chunk = *order[i];
		const struct chunk *before = count && chunks_share_stream(&kept[count - 1], &chunk)
						     ? &kept[count - 1]
						     : NULL;

		if (!trim(&chunk, before)) {
			extent_release(&chunk.bytes);
			continue;
		}
		if (chunk.kind != CHUNK_SIDEBAND) {
			summary->buffers[chunk.buffer].bytes += chunk.bytes.size;
			summary->buffers[chunk.buffer].repeated_bytes += chunk.repeated;
			gaps[chunk.buffer] += before ? chunk.stream_offset - chunk_end(before) : 0;
		}
		kept[count++] = chunk;
	}
	/* A removed snapshot leaves a gap that no other snapshot reports as a loss. */
	for (size_t i = 0; i < summary->buffer_count; i++)
		if (gaps[i] > summary->buffers[i].lost.value)
			summary->buffers[i].lost = tally_of(gaps[i], CERTAINTY_AT_LEAST);
	free(gaps);
	free(order);
	free(merged->chunks);
	merged->chunks = kept;
	merged->chunk_count = count;
}

static void complete(struct merger *merger)
{
	struct snapshot *merged = merger->merged;
	struct event_finder events = event_finder_of(merged);

	drop_repeats(merged);
	merge_trace_info(merged, &merger->older);
	if (merged->event_count)
		records_sort(&merger->state, &events);
	event_finder_free(&events);
	merged->state = extent_adopt(merger->state.data, merger->state.size);
	/* The stream offsets no longer match any single recording, so the result needs a new ID. */
	if (merger->recordings.count > 1) {
		free(merged->summary.recording);
		merged->summary.recording = must_format(
			"%016" PRIx64, XXH64(&merger->synthesized_ns, 8, merger->recording));
	}
}

struct snapshot *merger_finish(struct merger *merger)
{
	struct snapshot *result = merger->merged ? merger->merged : merger->first;

	if (merger->merged)
		complete(merger);
	map_free(&merger->records, NULL);
	map_free(&merger->ids, NULL);
	map_free(&merger->recordings, NULL);
	map_free(&merger->buffers, free);
	map_free(&merger->objects, free);
	map_free(&merger->files, free);
	free(merger->older.trace_info);
	free(merger);
	return result;
}
