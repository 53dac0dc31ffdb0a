/* Lays out the header, records, trace and features of a perf.data. */
#include "store/perfdata/perf_image.h"

#include <stdlib.h>
#include <string.h>

#include "arch/source.h"
#include "base/memory.h"
#include "base/streams.h"
#include "base/wait_records.h"
#include "store/perfdata/perf_aliases.h"
#include "store/perfdata/perf_features.h"
#include "store/perfdata/perf_format.h"

/* The offset in an AUXTRACE record is the stream offset, with the generation in the upper bits. */
#define GENERATION_SHIFT 48
/*
 * Where auxtop writes its own AUX records, offsets also have this bit, so that no AUX record from
 * the kernel can match them.
 */
#define OWN_OFFSET_BIT (UINT64_C(1) << 62)

enum {
	MAX_RECORD_WORDS = (UINT16_MAX - 16) / 8,
	IDS_PER_RECORD = (UINT16_MAX - 16) / ID_INDEX_ENTRY_SIZE,
};

struct builder {
	const struct snapshot *snapshot;
	const struct source *source;
	struct perf_image *image;
	enum image_waits waits;
	struct perf_aliases aliases;
	struct bytes pending; /* the bytes written since the last piece */
	struct bytes index;   /* the entries of the AUXTRACE feature */
};

static uint64_t file_offset(const struct builder *builder)
{
	return builder->image->file_ranges.size + builder->pending.size;
}

static void add_piece(struct perf_image *image, enum piece_kind kind, struct extent bytes)
{
	*ARRAY_ADD(image->pieces, image->count) = (struct piece){ kind, bytes };
	image->file_ranges.size += bytes.size;
}

static void flush_pending(struct builder *builder)
{
	if (!builder->pending.size)
		return;
	add_piece(builder->image, PIECE_PLAIN,
		  extent_adopt(builder->pending.data, builder->pending.size));
	builder->pending = (struct bytes){ 0 };
}

static struct file_range add_extent(struct builder *builder, enum piece_kind kind,
				    const struct extent *bytes)
{
	struct file_range range = { file_offset(builder), bytes->size };

	if (bytes->size) {
		flush_pending(builder);
		add_piece(builder->image, kind, extent_slice(bytes, 0, bytes->size));
	}
	return range;
}

static void add_chunk(struct builder *builder, const struct chunk *chunk)
{
	builder->image->file_ranges.chunks[chunk - builder->snapshot->chunks] = add_extent(
		builder, chunk->kind == CHUNK_TRACE ? PIECE_TRACE : PIECE_RECORDS, &chunk->bytes);
}

static void add_range(struct bytes *out, struct file_range range)
{
	bytes_add_u64(out, range.offset);
	bytes_add_u64(out, range.size);
}

/* Writes the event IDs and then the attributes. Returns the range of the attributes. */
static struct file_range add_attrs(struct builder *builder)
{
	const struct snapshot *snapshot = builder->snapshot;
	size_t attr_size = perf_attr_size(snapshot);
	struct file_range ids = { .offset = file_offset(builder) };
	uint64_t start;

	for (size_t i = 0; i < snapshot->event_count; i++)
		for (size_t j = 0; j < snapshot->events[i].id_count; j++)
			bytes_add_u64(&builder->pending, snapshot->events[i].ids[j].id);
	start = file_offset(builder);
	for (size_t i = 0; i < snapshot->event_count; i++) {
		ids = (struct file_range){ ids.offset + ids.size,
					   8 * snapshot->events[i].id_count };
		perf_attr_write(snapshot, &snapshot->events[i], attr_size, &builder->pending);
		add_range(&builder->pending, ids);
	}
	return (struct file_range){ start, file_offset(builder) - start };
}

/* If the snapshot has no conversion, this writes one that treats ticks as nanoseconds. */
static void add_time_conversion(struct bytes *out, const struct time_conversion *conversion)
{
	size_t start = record_begin(out, RECORD_TIME_CONV, 0);

	bytes_add_u64(out, conversion->shift);
	bytes_add_u64(out, conversion->mult ? conversion->mult : UINT64_C(1) << conversion->shift);
	bytes_add_u64(out, conversion->zero);
	bytes_add_u64(out, conversion->cycles);
	bytes_add_u64(out, conversion->mask);
	bytes_add_u64(out, (uint64_t)conversion->has_zero | (uint64_t)conversion->is_short << 8);
	record_end(out, start, 0, NULL);
}

static void add_id_index(struct bytes *out, const struct snapshot_event *event)
{
	for (size_t at = 0; at < event->id_count;) {
		size_t count = min_u64(event->id_count - at, IDS_PER_RECORD);
		size_t start = record_begin(out, RECORD_ID_INDEX, 0);

		bytes_add_u64(out, count);
		for (; count; count--, at++) {
			bytes_add_u64(out, event->ids[at].id);
			bytes_add_u64(out, event->ids[at].index);
			bytes_add_u64(out, (uint64_t)(int64_t)event->ids[at].cpu);
			bytes_add_u64(out, (uint64_t)(int64_t)event->ids[at].tid);
		}
		record_end(out, start, 0, NULL);
	}
}

static bool has_trace(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->chunk_count; i++)
		if (snapshot->chunks[i].kind == CHUNK_TRACE)
			return true;
	return false;
}

/* perf fails on trace of an unknown type, so such trace gets the one type that perf skips. */
static bool add_trace_info(struct bytes *out, const struct snapshot *snapshot, struct error *err)
{
	/*
	 * The words for about 700 CoreSight CPUs overflow a record. A snapshot file still has them,
	 * in its layout section.
	 */
	bool described =
		snapshot->trace_info_count && snapshot->trace_info_count <= MAX_RECORD_WORDS;
	const struct source *source = source_of_snapshot(snapshot);
	size_t start;

	if (!described && !has_trace(snapshot))
		return true;
	start = record_begin(out, RECORD_AUXTRACE_INFO, 0);
	bytes_add_u64(out, described ? snapshot->trace_format : TRACE_TYPE_UNDECODED);
	if (!described)
		bytes_add_u64(out, snapshot->events[0].attr.attr.type);
	else if (!source->export_info)
		for (size_t i = 0; i < snapshot->trace_info_count; i++)
			bytes_add_u64(out, i && i == source->snapshot_word
						   ? source->export_as_snapshot
						   : snapshot->trace_info[i]);
	else if (!source->export_info(snapshot, out, err))
		return false;
	record_end(out, start, 0, NULL);
	return true;
}

static int compare_times(const void *left, const void *right)
{
	const struct chunk *a = *(const struct chunk *const *)left;
	const struct chunk *b = *(const struct chunk *const *)right;

	return a->time_ns != b->time_ns ? compare_u64(a->time_ns, b->time_ns) : (a > b) - (a < b);
}

/*
 * No FINISHED_ROUND is written, so perf sorts all records before it processes any. It uses an
 * insertion sort, which is fast only if the chunks are roughly in time order.
 */
static void add_record_chunks(struct builder *builder)
{
	const struct chunk **order = chunks_by_stream(builder->snapshot);
	size_t count = builder->snapshot->chunk_count;

	qsort(order, count, sizeof(void *), compare_times);
	for (size_t i = 0; i < count; i++)
		if (order[i]->kind != CHUNK_TRACE &&
		    (builder->waits == WAITS_AS_SAMPLES || !chunk_has_waits(order[i])))
			add_chunk(builder, order[i]);
	free(order);
}

/* Returns the event's ID in the buffer that CHUNK came from, or else its first ID. */
static uint64_t id_for(const struct snapshot_event *event, const struct chunk *chunk)
{
	for (size_t i = 0; i < event->id_count; i++)
		if (event->ids[i].cpu == chunk->cpu &&
		    (chunk->cpu >= 0 || event->ids[i].tid == chunk->tid))
			return event->ids[i].id;
	return event->id_count ? event->ids[0].id : 0;
}

/* Describes RANGE in an AUX record, without which perf skips it (cs_etm__queue_aux_fragment()). */
static void add_aux_record(struct builder *builder, const struct chunk *last,
			   struct file_range range, int32_t cpu)
{
	const struct snapshot_event *event = &builder->snapshot->events[0];
	const struct perf_event_attr *attr = &event->attr.attr;
	struct sample_id sample_id = { .pid = -1, .tid = last->tid, .cpu = cpu };
	size_t start = record_begin(&builder->pending, PERF_RECORD_AUX, 0);

	sample_id.time = last->time_ns == UNKNOWN ? 0 : last->time_ns;
	sample_id.id = id_for(event, last);
	add_range(&builder->pending, range);
	bytes_add_u64(&builder->pending, last->aux_flags & ~(uint32_t)PERF_AUX_FLAG_OVERWRITE);
	record_end(&builder->pending, start, attr->sample_id_all ? attr->sample_type : 0,
		   &sample_id);
}

/* Writes COUNT contiguous chunks as one AUXTRACE record. */
static void add_trace_run(struct builder *builder, const struct chunk **run, size_t count)
{
	const struct chunk *first = run[0], *last = run[count - 1];
	struct file_range range = { first->stream_offset +
					    ((uint64_t)first->generation << GENERATION_SHIFT),
				    chunk_end(last) - first->stream_offset };
	/* If perf ignores the end of the payload, append zeros for it to ignore. */
	uint64_t padded = round_up(range.size, 8) + builder->source->perf_skips;
	uint64_t reference = last->reference == UNKNOWN ? 0 : last->reference;
	int32_t cpu = first->cpu;
	uint32_t index = first->idx;
	size_t start;

	if (builder->source->perf_needs_aux) {
		cpu = cpu < 0 && first->tid < 0 ? 0 : cpu;
		index = cpu < 0 ? index : (uint32_t)cpu;
		range.offset |= OWN_OFFSET_BIT;
		reference = file_offset(builder); /* perf's dump needs a unique reference */
		add_aux_record(builder, last, range, cpu);
	}
	add_range(&builder->index,
		  (struct file_range){ file_offset(builder), AUXTRACE_RECORD_SIZE });
	start = record_begin(&builder->pending, RECORD_AUXTRACE, 0);
	bytes_add_u64(&builder->pending, padded);
	bytes_add_u64(&builder->pending, range.offset);
	bytes_add_u64(&builder->pending, reference);
	bytes_add_u32(&builder->pending, index);
	bytes_add_u32(&builder->pending, (uint32_t)first->tid);
	bytes_add_u64(&builder->pending, (uint32_t)cpu);
	record_end(&builder->pending, start, 0, NULL);
	for (size_t i = 0; i < count; i++)
		add_chunk(builder, run[i]);
	bytes_add_zeros(&builder->pending, padded - range.size);
}

/*
 * perf orders trace that has no timestamps by the record's reference, so such chunks are joined
 * only if their references are equal.
 */
static bool joins(const struct builder *builder, const struct chunk *before,
		  const struct chunk *next)
{
	if (builder->source->per_thread && before->reference != next->reference)
		return false;
	return chunk_continues(before, next) && before->cpu == next->cpu;
}

static void add_trace_chunks(struct builder *builder)
{
	const struct chunk **order = chunks_by_stream(builder->snapshot);
	size_t count = builder->snapshot->chunk_count;

	for (size_t at = 0, end; at < count && order[at]->kind == CHUNK_TRACE; at = end) {
		for (end = at + 1; end < count && joins(builder, order[end - 1], order[end]);)
			end++;
		if (chunk_end(order[end - 1]) != order[at]->stream_offset)
			add_trace_run(builder, order + at, end - at);
	}
	free(order);
}

static bool add_data(struct builder *builder, struct error *err)
{
	const struct snapshot *snapshot = builder->snapshot;
	const struct extent *aliased = &builder->aliases.state;

	add_time_conversion(&builder->pending, &snapshot->conversion);
	for (size_t i = 0; i < snapshot->event_count; i++)
		add_id_index(&builder->pending, &snapshot->events[i]);
	if (!add_trace_info(&builder->pending, snapshot, err))
		return false;
	builder->image->file_ranges.state =
		add_extent(builder, PIECE_RECORDS, aliased->size ? aliased : &snapshot->state);
	add_record_chunks(builder);
	add_trace_chunks(builder);
	return true;
}

/* Writes the table of feature sections, then the sections. Returns the bitmap of features. */
static uint64_t add_features(struct builder *builder)
{
	const struct extent *tracing_data = &builder->snapshot->tracing_data;
	uint64_t sizes[FEATURE_CLOCK_DATA + 1] = { [FEATURE_TRACING_DATA] = tracing_data->size };
	struct bytes sections = { 0 };
	uint64_t present = 0, at;

	for (unsigned feature = 0; feature < COUNT_OF(sizes); feature++) {
		size_t before = sections.size;

		perf_feature_write(builder->snapshot, feature, &sections);
		if (feature == FEATURE_BUILD_ID)
			perf_build_ids_write(builder->snapshot, builder->aliases.paths, &sections);
		if (feature == FEATURE_AUXTRACE &&
		    (builder->snapshot->trace_info_count || builder->index.size)) {
			bytes_add_u64(&sections, builder->index.size / PERF_SECTION_SIZE);
			bytes_add(&sections, builder->index.data, builder->index.size);
		}
		sizes[feature] += sections.size - before;
		present |= (uint64_t)(sizes[feature] > 0) << feature;
	}
	at = file_offset(builder) + PERF_SECTION_SIZE * (uint64_t)__builtin_popcountll(present);
	for (unsigned feature = 0; feature < COUNT_OF(sizes); at += sizes[feature++])
		if (sizes[feature])
			add_range(&builder->pending, (struct file_range){ at, sizes[feature] });
	builder->image->file_ranges.tracing_data = add_extent(builder, PIECE_PLAIN, tracing_data);
	bytes_add(&builder->pending, sections.data, sections.size);
	bytes_free(&sections);
	return present;
}

/* Writes what perf was not shown of WHOLE. */
static void append_waits(struct builder *builder, const struct snapshot *whole)
{
	for (size_t i = 0; i < whole->chunk_count; i++)
		if (chunk_has_waits(&whole->chunks[i]))
			add_chunk(builder, &whole->chunks[i]);
	if (!builder->snapshot->tracing_data.size)
		builder->image->file_ranges.tracing_data =
			add_extent(builder, PIECE_PLAIN, &whole->tracing_data);
}

static bool add_file(struct builder *builder, const struct snapshot *whole, struct error *err)
{
	uint64_t *header = must_alloc(1, PERF_HEADER_SIZE);
	struct file_range attrs;

	add_piece(builder->image, PIECE_PLAIN, extent_adopt(header, PERF_HEADER_SIZE));
	attrs = add_attrs(builder);
	header[0] = PERF_MAGIC;
	header[1] = PERF_HEADER_SIZE;
	header[2] = attrs.size / builder->snapshot->event_count;
	header[3] = attrs.offset;
	header[4] = attrs.size;
	header[5] = file_offset(builder);
	if (!add_data(builder, err))
		return false;
	header[6] = file_offset(builder) - header[5];
	header[9] = add_features(builder);
	/* The original state goes after the last section, where only auxtop reads it. */
	if (builder->aliases.state.size)
		builder->image->file_ranges.state =
			add_extent(builder, PIECE_RECORDS, &builder->snapshot->state);
	if (builder->waits == WAITS_AFTER_END)
		append_waits(builder, whole);
	flush_pending(builder);
	return true;
}

/* Returns a shallow copy that owns only its list of events. */
static struct snapshot shown_part(const struct snapshot *snapshot, enum image_waits waits)
{
	struct snapshot part = *snapshot;
	bool has_tracepoints = false;

	part.events = must_alloc(snapshot->event_count, sizeof(*part.events));
	part.event_count = 0;
	for (size_t i = 0; i < snapshot->event_count; i++) {
		const struct perf_event_attr *attr = &snapshot->events[i].attr.attr;

		if (i && waits != WAITS_AS_SAMPLES && event_is_for_waits(attr))
			continue;
		part.events[part.event_count++] = snapshot->events[i];
		has_tracepoints |= attr->type == PERF_TYPE_TRACEPOINT;
	}
	if (part.event_count < snapshot->event_count && !has_tracepoints)
		part.tracing_data = (struct extent){ 0 };
	return part;
}

bool perf_image_of(const struct snapshot *snapshot, enum image_waits waits,
		   struct perf_image *image, struct error *err)
{
	struct snapshot shown;
	struct builder builder = { &shown, source_of_snapshot(snapshot), image, .waits = waits };
	bool done;

	*image = (struct perf_image){ 0 };
	if (!snapshot->event_count)
		return fail(err, "the snapshot has no event");
	image->file_ranges.chunks = must_alloc(snapshot->chunk_count, sizeof(struct file_range));
	shown = shown_part(snapshot, waits);
	done = perf_aliases_of(snapshot, &builder.aliases, err) &&
	       add_file(&builder, snapshot, err);
	free(shown.events);
	perf_aliases_free(&builder.aliases);
	bytes_free(&builder.pending);
	bytes_free(&builder.index);
	return done;
}

void perf_image_free(struct perf_image *image)
{
	for (size_t i = 0; i < image->count; i++)
		extent_release(&image->pieces[i].bytes);
	free(image->pieces);
	free(image->file_ranges.chunks);
	*image = (struct perf_image){ 0 };
}
