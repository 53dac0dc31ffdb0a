/* `auxtop export --format perf`. */
#include <stdlib.h>

#include "app/saved/export.h"
#include "app/saved/selection.h"
#include "base/memory.h"
#include "store/perfdata/perf_image.h"

static bool selects_buffers(const struct buffer_choice *choice)
{
	return choice->cpu >= 0 || choice->tid >= 0 || choice->index >= 0;
}

/* If a file has AUX samples, perf decodes only those and silently ignores the buffers. */
static bool check_modes(const struct snapshot *snapshot, struct error *err)
{
	bool has_trace = false, has_samples = false;

	for (size_t i = 0; i < snapshot->chunk_count; i++) {
		has_trace |= snapshot->chunks[i].kind == CHUNK_TRACE;
		has_samples |= snapshot->chunks[i].kind == CHUNK_SAMPLES;
	}
	if (!has_trace || !has_samples || !snapshot->trace_info)
		return true;
	error_set(err, "snapshots of sample mode cannot be merged with others in one perf.data");
	return fail_remedy(
		err, "select snapshots of one mode with --id FIRST-LAST; see 'auxtop ls --json'");
}

bool export_perf(struct export_job *job, struct error *err)
{
	const struct snapshot *whole = job->snapshot;
	struct snapshot part = *whole; /* a shallow copy that owns only its list of chunks */
	struct perf_image image = { 0 };
	bool good = !selects_buffers(&job->choice) || export_check_choice(job, SIZE_MAX, err);

	part.chunks = must_alloc(whole->chunk_count, sizeof(*part.chunks));
	part.chunk_count = 0;
	for (size_t i = 0; i < whole->chunk_count; i++) {
		const struct chunk *chunk = &whole->chunks[i];

		if (chunk->kind == CHUNK_SIDEBAND ||
		    export_wants(&job->choice, &whole->summary.buffers[chunk->buffer]))
			part.chunks[part.chunk_count++] = *chunk;
	}
	good = good && check_modes(&part, err) &&
	       perf_image_of(&part, job->with_waits ? WAITS_AS_SAMPLES : WAITS_LEFT_OUT, &image,
			     err);
	for (size_t i = 0; good && i < image.count; i++)
		good = output_write_extent(&job->output, &image.pieces[i].bytes, err);
	if (good && whole->summary.undecodable && !whole->trace_info)
		print_warning(
			"perf cannot decode this trace either, and 'perf script -D' will call "
			"it HISI PTT");
	perf_image_free(&image);
	free(part.chunks);
	return good;
}
