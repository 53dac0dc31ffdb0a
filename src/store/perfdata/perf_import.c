/* Parses the header, records and features of a perf.data. */
#include "store/perfdata/perf_import.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <zstd.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/perfdata/bounds.h"
#include "store/perfdata/perf_format.h"
#include "store/perfdata/perf_summary.h"
#include "store/perfdata/perf_swap.h"
#include "store/perfdata/perf_traces.h"

enum {
	OLD_HEADER_SIZE = 72, /* from before feature sections existed */
	MAX_ATTR_ENTRY = 4096,
	INFLATE_BYTES = 128 << 10,
	MAX_INFLATED_BYTES = 128 << 20, /* from one compressed record */
};

struct importer {
	struct perf_metadata metadata;
	struct record_sorter sorter;
	struct perf_traces traces;
	struct import_report *report;
	struct error *err;
	ZSTD_DStream *zstd;
	struct bytes inflated; /* decompressed bytes that do not yet form a complete record */
	struct bytes swapped;
};

struct file_header {
	uint64_t size;
	uint64_t attr_size;
	struct file_range attrs;
	struct file_range data;
	uint32_t features; /* only the first 32 bits are used */
};

static uint64_t read_magic(const struct extent *file)
{
	struct error ignored;
	uint64_t magic = 0;

	return extent_read(file, 0, &magic, sizeof(magic), &ignored) ? magic : 0;
}

bool perf_has_magic(const struct extent *file)
{
	uint64_t magic = read_magic(file);

	return magic == PERF_MAGIC || magic == __builtin_bswap64(PERF_MAGIC);
}

static void add_warning(struct importer *importer, const char *what, uint64_t left_out)
{
	char *warning = importer->report->warning;

	if (warning[0])
		return;
	text_copy(warning, sizeof(importer->report->warning), what);
	if (left_out)
		text_append(warning, sizeof(importer->report->warning),
			    "; %" PRIu64 " bytes after its last whole record are left out",
			    left_out);
}

/* The size of the record whose header is at BYTES. */
static size_t record_size(const struct importer *importer, const uint8_t *bytes)
{
	struct cursor size = cursor_over(bytes + offsetof(struct perf_event_header, size), 2);

	return perf_metadata_number(&importer->metadata, &size, 2);
}

/* Makes a little-endian record from the SIZE bytes at BYTES. It is valid until the next call. */
static bool make_record(struct importer *importer, const uint8_t *bytes, size_t size,
			struct record *record)
{
	uint8_t *copy = NULL;

	if (importer->metadata.big_endian) {
		importer->swapped.size = 0;
		bytes = copy = memcpy(bytes_extend(&importer->swapped, size), bytes, size);
		swap_fields(copy, size, "422");
	}
	record_at(bytes, size, record);
	if (record->type < RECORD_FIRST_OF_TOOL && !importer->metadata.snapshot->event_count)
		return fail(importer->err, "it has records before any event is described");
	if (copy)
		swap_record(copy, size, perf_metadata_events(&importer->metadata));
	return true;
}

/* Unknown records from tools, including simpleperf, are skipped. */
static bool handle_record(struct importer *importer, const struct record *record)
{
	if (!perf_metadata_add_record(&importer->metadata, record, importer->err))
		return false;
	if (record->type >= RECORD_FIRST_OF_TOOL)
		return true;
	if ((record->type == PERF_RECORD_AUX || record->type == PERF_RECORD_LOST) &&
	    !perf_traces_account(&importer->traces, record))
		return true;
	return record_sorter_add(&importer->sorter, record, importer->err);
}

static bool fail_inflating(struct importer *importer, const char *why)
{
	return fail(importer->err, "its compressed records are damaged (%s)", why);
}

static bool handle_inflated(struct importer *importer)
{
	struct bytes *inflated = &importer->inflated;
	struct record record;
	size_t at = 0;

	while (inflated->size - at >= RECORD_HEADER_SIZE) {
		size_t size = record_size(importer, inflated->data + at);

		if (size < RECORD_HEADER_SIZE)
			return fail_inflating(importer, "a record has no size");
		if (size > inflated->size - at)
			break;
		if (!make_record(importer, inflated->data + at, size, &record) ||
		    !handle_record(importer, &record))
			return false;
		at += size;
	}
	inflated->size -= at;
	memmove(inflated->data, inflated->data + at, inflated->size);
	return true;
}

/*
 * The compressed records of a file are slices of one zstd stream. The slices do not end at the
 * boundaries of the records inside.
 */
static bool inflate(struct importer *importer, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : UNKNOWN;
	size_t stored = min_u64(size, body.left);
	/*
	 * Copy the input, because byte-swapping the inner records reuses the memory that holds it.
	 */
	ZSTD_inBuffer in = { must_copy(body.at, stored, 1), stored, 0 };
	ZSTD_outBuffer out = { 0 };
	bool good = importer->zstd || (importer->zstd = ZSTD_createDStream()) ||
		    fail_errno(importer->err, ENOMEM, "cannot decompress it");

	for (uint64_t total = 0; good && (in.pos < in.size || out.pos == out.size);) {
		size_t result;

		out = (ZSTD_outBuffer){ bytes_extend(&importer->inflated, INFLATE_BYTES),
					INFLATE_BYTES, 0 };
		result = ZSTD_decompressStream(importer->zstd, &out, &in);
		importer->inflated.size -= INFLATE_BYTES - out.pos;
		total += out.pos;
		if (ZSTD_isError(result))
			good = fail_inflating(importer, ZSTD_getErrorName(result));
		else if (total > MAX_INFLATED_BYTES)
			good = fail_inflating(importer, "one expands to more than 128 MiB");
		else
			good = handle_inflated(importer);
	}
	free((void *)in.src);
	return good;
}

/* AUXTRACE and TRACING_DATA records are followed by a payload that their size does not include. */
static bool handle_payload(struct importer *importer, struct record_reader *reader,
			   const struct record *record)
{
	struct cursor body = record_body(record), head = body;
	uint64_t size = cursor_number(&head, record->type == RECORD_AUXTRACE ? 8 : 4);
	struct extent payload = extent_slice(reader->from, reader->at, size);
	struct snapshot *snapshot = importer->metadata.snapshot;
	bool good = true;

	reader->at += payload.size;
	if (payload.size < size)
		add_warning(importer, "it is truncated in the middle of a record's trace", 0);
	if (record->type == RECORD_AUXTRACE)
		good = perf_traces_add(&importer->traces, body, &payload, importer->err);
	else if (!snapshot->tracing_data.origin && payload.size == size)
		snapshot->tracing_data = extent_slice(&payload, 0, size);
	extent_release(&payload);
	return good;
}

/* Returns false if no complete record follows, or on an error, which also sets *FAILED. */
static bool read_record(struct importer *importer, struct record_reader *reader, bool *failed)
{
	const uint8_t *bytes = record_reader_peek(reader, RECORD_HEADER_SIZE, importer->err);
	size_t size = bytes ? record_size(importer, bytes) : 0;
	struct record record;

	if (bytes && size < RECORD_HEADER_SIZE)
		add_warning(importer, "it is damaged", reader->from->size - reader->at);
	if (size < RECORD_HEADER_SIZE || !(bytes = record_reader_peek(reader, size, importer->err)))
		return false;
	reader->at += size;
	if (!make_record(importer, bytes, size, &record))
		*failed = true;
	else if (record.type == RECORD_AUXTRACE || record.type == RECORD_TRACING_DATA)
		*failed = !handle_payload(importer, reader, &record);
	else if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2)
		*failed = !inflate(importer, &record);
	else
		*failed = !handle_record(importer, &record);
	return !*failed;
}

/*
 * If the data section is known to be incomplete, CUT is the warning to give. Otherwise it is NULL.
 */
static bool read_records(struct importer *importer, const struct extent *file,
			 struct file_range range, const char *cut)
{
	struct extent data = extent_slice(file, range.offset, range.size);
	struct record_reader reader = { .from = &data };
	bool failed = false;
	uint64_t left;

	while (read_record(importer, &reader, &failed))
		;
	left = data.size - reader.at + importer->inflated.size;
	if (cut || left)
		add_warning(importer, cut ? cut : "it is truncated", left);
	ZSTD_freeDStream(importer->zstd);
	importer->zstd = NULL;
	importer->inflated.size = 0;
	extent_release(&data);
	return record_reader_end(&reader) && !failed;
}

static struct file_range parse_range(const struct importer *importer, struct cursor *cursor)
{
	uint64_t offset = perf_metadata_number(&importer->metadata, cursor, 8);

	return (struct file_range){ offset, perf_metadata_number(&importer->metadata, cursor, 8) };
}

/* Reads RANGE into OUT, and returns a cursor over it. The cursor is marked failed on an error. */
static struct cursor read_range(const struct extent *file, struct file_range range,
				struct bytes *out)
{
	struct error ignored;

	out->size = 0;
	if (range.size > min_u64(sub_sat(file->size, range.offset), MAX_SECTION_BYTES) ||
	    !extent_read(file, range.offset, bytes_extend(out, range.size), range.size, &ignored))
		return (struct cursor){ .failed = true };
	return cursor_over(out->data, out->size);
}

/*
 * The bitmap is an array of longs, whose size the file does not record. In a big-endian file, the
 * first 32 bits are therefore found by looking for features that perf always writes.
 */
static uint32_t parse_feature_bits(const struct importer *importer, struct cursor *cursor)
{
	uint32_t first = (uint32_t)perf_metadata_number(&importer->metadata, cursor, 4);
	uint32_t second = (uint32_t)perf_metadata_number(&importer->metadata, cursor, 4);
	const uint32_t always = 1U << FEATURE_HOSTNAME | 1U << FEATURE_ARCH;

	return importer->metadata.big_endian && ((second & always) || !(first & always)) ? second
											 : first;
}

static bool read_header(struct importer *importer, const struct extent *file,
			struct file_header *header)
{
	struct bytes bytes = { 0 };
	struct cursor cursor = read_range(
		file, (struct file_range){ 0, min_u64(file->size, PERF_HEADER_SIZE) }, &bytes);

	*header = (struct file_header){ 0 };
	cursor_u64(&cursor);
	header->size = perf_metadata_number(&importer->metadata, &cursor, 8);
	if (header->size != PERF_PIPE_HEADER_SIZE) {
		header->attr_size = perf_metadata_number(&importer->metadata, &cursor, 8);
		header->attrs = parse_range(importer, &cursor);
		header->data = parse_range(importer, &cursor);
		parse_range(importer, &cursor);
	}
	if (header->size > OLD_HEADER_SIZE)
		header->features = parse_feature_bits(importer, &cursor);
	bytes_free(&bytes);
	if (cursor.failed)
		return fail(importer->err, "it is a perf.data that is truncated in its header");
	if (header->size != PERF_PIPE_HEADER_SIZE &&
	    (header->size < OLD_HEADER_SIZE || header->attr_size > MAX_ATTR_ENTRY ||
	     header->attr_size < PERF_ATTR_SIZE_VER0 + PERF_SECTION_SIZE))
		return fail(importer->err, "it is a perf.data whose header is damaged");
	return true;
}

static bool read_events(struct importer *importer, const struct extent *file,
			const struct file_header *header)
{
	struct bytes table = { 0 }, id_bytes = { 0 };
	struct cursor entries = read_range(file, header->attrs, &table);
	size_t size = header->attr_size - PERF_SECTION_SIZE;
	bool good = true;

	while (good && !entries.failed && entries.left >= header->attr_size) {
		struct cursor attr = cursor_over(cursor_take(&entries, size), size);
		struct cursor ids = read_range(file, parse_range(importer, &entries), &id_bytes);

		entries.failed |= ids.failed;
		good = perf_metadata_add_event(&importer->metadata, attr, ids, importer->err);
	}
	bytes_free(&table);
	bytes_free(&id_bytes);
	if (entries.failed)
		return fail(importer->err,
			    "it is a perf.data that is truncated or damaged in its list of events");
	return good;
}

static bool read_features(struct importer *importer, const struct extent *file,
			  const struct file_header *header)
{
	struct file_range at = { header->data.offset + header->data.size, PERF_SECTION_SIZE };
	struct bytes bytes = { 0 };
	bool good = true;

	for (unsigned feature = 0; good && feature < 32; feature++) {
		struct cursor cursor;
		struct file_range range;

		if (!(header->features >> feature & 1))
			continue;
		cursor = read_range(file, at, &bytes);
		range = parse_range(importer, &cursor);
		at.offset += at.size;
		if (cursor.failed || range.size > sub_sat(file->size, range.offset))
			add_warning(importer,
				    "it is truncated after its records, so names and build "
				    "IDs may be missing",
				    0);
		else if (feature == FEATURE_TRACING_DATA &&
			 !importer->metadata.snapshot->tracing_data.origin)
			importer->metadata.snapshot->tracing_data =
				extent_slice(file, range.offset, range.size);
		else if (perf_metadata_want_feature(feature))
			good = perf_metadata_add_feature(&importer->metadata, feature,
							 read_range(file, range, &bytes),
							 importer->err);
	}
	bytes_free(&bytes);
	return good;
}

static bool read_file(struct importer *importer, const struct extent *file)
{
	struct file_header header;

	if (!read_header(importer, file, &header))
		return false;
	if (header.size == PERF_PIPE_HEADER_SIZE)
		return read_records(importer, file, (struct file_range){ header.size, UNKNOWN },
				    NULL);
	if (!read_events(importer, file, &header))
		return false;
	if (!header.data.size)
		return read_records(
			importer, file, (struct file_range){ header.data.offset, UNKNOWN },
			"perf did not finish it, so it has no event names or build IDs");
	if (header.data.size > sub_sat(file->size, header.data.offset))
		return read_records(importer, file, header.data,
				    "it is truncated, so it has no event names or build IDs");
	return read_records(importer, file, header.data, NULL) &&
	       read_features(importer, file, &header);
}

static bool read_all(struct importer *importer, const struct extent *file,
		     const struct extent *more, size_t more_count)
{
	if (!read_file(importer, file))
		return false;
	for (size_t i = 0; i < more_count; i++)
		if (!read_records(importer, &more[i], (struct file_range){ 0, UNKNOWN }, NULL))
			return false;
	if (!importer->metadata.snapshot->event_count)
		return fail(importer->err, "it is a perf.data that %s",
			    importer->report->warning[0] ? "is truncated before its events"
							 : "describes no event");
	return record_sorter_finish(&importer->sorter, importer->err) &&
	       perf_traces_finish(&importer->traces, importer->err);
}

struct snapshot *perf_import(const struct extent *file, const struct extent *more,
			     size_t more_count, struct import_report *report, struct error *err)
{
	struct snapshot *snapshot = snapshot_new();
	struct importer importer = {
		.metadata = { .snapshot = snapshot, .big_endian = read_magic(file) != PERF_MAGIC },
		.sorter.metadata = &importer.metadata,
		.traces.sorter = &importer.sorter,
		.report = report,
		.err = err,
	};
	bool done;

	*report = (struct import_report){ 0 };
	done = perf_has_magic(file) ? read_all(&importer, file, more, more_count)
				    : fail(err, "it is not a perf.data");
	if (done)
		perf_summarize(snapshot, file, importer.traces.overwritten);
	report->repeated_bytes = importer.traces.repeated_bytes;
	perf_traces_free(&importer.traces);
	record_sorter_free(&importer.sorter);
	perf_metadata_free(&importer.metadata);
	bytes_free(&importer.inflated);
	bytes_free(&importer.swapped);
	if (done)
		return snapshot;
	if (!err->remedy[0])
		error_set_remedy(err, "copy or record it again; auxtop-ring(1) lists the limits");
	snapshot_free(snapshot);
	return NULL;
}
