/* `auxtop export --format raw`: one buffer's trace bytes, in order and without repeats. */
#include <inttypes.h>
#include <stdlib.h>

#include "app/saved/export.h"
#include "app/saved/selection.h"
#include "base/records.h"
#include "base/streams.h"

enum {
	MAX_GAPS_SHOWN = 20
};

struct raw_writer {
	struct export_job *job;
	struct event_finder events;
	uint64_t written;
	uint64_t gaps;
};

/* A chunk that restarts where the last one ended may have lost nothing, as at a CoreSight flush. */
static void report_gap(struct raw_writer *writer, const struct chunk *before,
		       const struct chunk *next)
{
	const struct buffer_summary *buffer = &writer->job->snapshot->summary.buffers[next->buffer];
	bool exact = buffer->lost.certainty == CERTAINTY_EXACT;
	bool flagged = before->aux_flags &
		       (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION);
	bool reopened = before->generation != next->generation;
	uint64_t missing = reopened ? 0 : sub_sat(next->stream_offset, chunk_end(before));

	if (!reopened && !missing && (!next->restart || (exact && !flagged)))
		return;
	if (writer->gaps++ >= MAX_GAPS_SHOWN)
		return;
	if (reopened)
		print_warning("gap at byte %" PRIu64 ": tracing was restarted", writer->written);
	else if (missing)
		print_warning("gap at byte %" PRIu64 ": %s%" PRIu64 " bytes are missing",
			      writer->written, exact ? "" : "at least ", missing);
	else
		print_warning("possible gap at byte %" PRIu64 ", of unknown size", writer->written);
}

static bool write_samples(struct raw_writer *writer, const struct chunk *chunk, struct error *err)
{
	struct record_reader reader = { .from = &chunk->bytes };
	struct record record;
	struct sample sample;
	bool good = true;

	while (good && record_reader_next(&reader, &record, err)) {
		const struct snapshot_event *event = event_finder_event(&writer->events, &record);

		if (record.type != PERF_RECORD_SAMPLE ||
		    !record_read_sample(&record, &event->attr.attr, &sample))
			continue;
		good = output_write(&writer->job->output, sample.aux, sample.aux_size, err);
		writer->written += sample.aux_size;
	}
	return record_reader_end(&reader) && good;
}

static bool write_chunk(struct raw_writer *writer, const struct chunk *before,
			const struct chunk *chunk, struct error *err)
{
	if (before)
		report_gap(writer, before, chunk);
	if (chunk->kind == CHUNK_SAMPLES)
		return write_samples(writer, chunk, err);
	writer->written += chunk->bytes.size;
	return output_write_extent(&writer->job->output, &chunk->bytes, err);
}

/* A change of mode starts a generation, so this puts buffers and AUX samples in order of time. */
static int compare_chunks(const void *left, const void *right)
{
	const struct chunk *a = *(const struct chunk *const *)left;
	const struct chunk *b = *(const struct chunk *const *)right;

	if (a->generation != b->generation)
		return compare_u64(a->generation, b->generation);
	return a->stream_offset != b->stream_offset
		       ? compare_u64(a->stream_offset, b->stream_offset)
		       : (a > b) - (a < b);
}

static bool write_buffer(struct raw_writer *writer, struct error *err)
{
	const struct snapshot *snapshot = writer->job->snapshot;
	const struct chunk **order = chunks_by_stream(snapshot);
	size_t count = 0;
	bool good = true;

	for (size_t i = 0; i < snapshot->chunk_count; i++)
		if (order[i]->kind != CHUNK_SIDEBAND && order[i]->bytes.size &&
		    export_wants(&writer->job->choice,
				 &snapshot->summary.buffers[order[i]->buffer]))
			order[count++] = order[i];
	qsort(order, count, sizeof(void *), compare_chunks);
	for (size_t i = 0; good && i < count; i++)
		good = write_chunk(writer, i ? order[i - 1] : NULL, order[i], err);
	free(order);
	return good;
}

bool export_raw(struct export_job *job, struct error *err)
{
	struct raw_writer writer = { .job = job };
	bool done;

	if (job->snapshot->summary.sampled) {
		error_set(err, "the recording has sampled stacks, and no hardware trace");
		return fail_remedy(err, "use --format perf");
	}
	if (!export_check_choice(job, 1, err))
		return false;
	writer.events = event_finder_of(job->snapshot);
	done = write_buffer(&writer, err);
	event_finder_free(&writer.events);
	if (writer.gaps > MAX_GAPS_SHOWN)
		print_warning("%" PRIu64 " more gaps follow", writer.gaps - MAX_GAPS_SHOWN);
	if (done && !writer.written)
		print_warning("the buffer has no trace, so the output is empty");
	return done;
}
