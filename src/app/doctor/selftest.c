/* The checks of `auxtop doctor --selftest`. */
#include "app/doctor/selftest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/doctor/decode_check.h"
#include "base/streams.h"

#define FIRST_RUN_NS (20 * NS_PER_US)
#define LONGEST_RUN_NS (4 * NS_PER_S)
#define SMALL_BUFFER (128 * KIB)
/* On a busy or virtual machine, the kernel may sample only a few hundred times a second. */
#define SMALL_SAMPLED_BUFFER (16 * KIB)
#define TINY_SNAPSHOT UINT64_C(1000)

/*
 * Takes a snapshot, and returns the summary of the buffer with the most trace. A thread may have
 * one buffer for each kind of CPU.
 */
static struct buffer_summary take_snapshot(struct trial *trial)
{
	struct buffer_summary largest = { 0 };

	snapshot_free(trial->snapshot);
	trial->snapshot = capture_snapshot(trial->capture, (struct snapshot_flags){ 0 });
	for (size_t i = 0; i < trial->snapshot->summary.buffer_count; i++)
		if (!i || trial->snapshot->summary.buffers[i].bytes > largest.bytes)
			largest = trial->snapshot->summary.buffers[i];
	return largest;
}

/* Runs the workload in short slices, because a non-overwrite buffer must be drained as it fills. */
static void work(struct trial *trial, uint64_t run_ns)
{
	for (uint64_t slice_ns; run_ns; run_ns -= slice_ns) {
		slice_ns = min_u64(run_ns, 10 * NS_PER_MS);
		workload_run(&trial->workload, slice_ns);
		workload_wait(&trial->workload);
		capture_drain(trial->capture, false);
	}
}

/*
 * Data rates differ a thousandfold between sources, so double the run time until a snapshot covers
 * BYTES.
 */
static struct buffer_summary work_for(struct trial *trial, uint64_t bytes)
{
	struct buffer_summary got = { 0 };

	for (uint64_t run_ns = FIRST_RUN_NS; run_ns < LONGEST_RUN_NS; run_ns *= 2) {
		work(trial, run_ns);
		got = take_snapshot(trial);
		if (got.bytes - got.repeated_bytes + got.lost.value >= bytes ||
		    got.lost.certainty == CERTAINTY_AT_LEAST)
			break;
	}
	return got;
}

static enum verdict check_default_sizes(struct trial *trial)
{
	uint64_t size, limit;

	if (!trial_begin(trial, (struct record_options){ 0 }))
		return FAILED;
	size = capture_plan(trial->capture)->buffer_size;
	limit = capture_locked_limit(trial->capture);
	return trial_result(trial, passed_if(size == DEFAULT_BUFFER || limit != UNKNOWN),
			    "a buffer of %s, which locks %s", format_size(size).text,
			    format_size(capture_locked_bytes(trial->capture)).text);
}

static enum verdict check_partial_save(struct trial *trial)
{
	struct buffer_summary got;

	if (!trial_begin(trial, (struct record_options){ 0 }))
		return FAILED;
	got = work_for(trial, 1);
	return trial_result(
		trial,
		passed_if(got.bytes && got.bytes < got.size && !got.wrapped && !got.lost.value &&
			  got.lost.certainty == CERTAINTY_EXACT),
		"before a wrap: saved %" PRIu64 " of %" PRIu64 " bytes, lost %" PRIu64 " (%s)",
		got.bytes, got.size, got.lost.value, certainty_name(got.lost.certainty));
}

static enum verdict check_no_repeats(struct trial *trial)
{
	struct buffer_summary wrapped, idle, next;
	uint64_t size;

	if (!trial_begin(trial, (struct record_options){ .buffer_size = trial->small_buffer }))
		return FAILED;
	size = capture_plan(trial->capture)->buffer_size; /* it may have been rounded up */
	wrapped = work_for(trial, size + size / 4);
	if (!wrapped.wrapped)
		return trial_result(trial, FAILED, "a buffer of %s never wrapped",
				    format_size(size).text);
	idle = take_snapshot(trial);
	next = work_for(trial, 1);
	return trial_result(
		trial, passed_if(!idle.bytes && next.bytes > next.repeated_bytes),
		"after a wrap: saved %" PRIu64 " bytes, then %" PRIu64 " with the thread asleep, "
		"then %" PRIu64 " new and %" PRIu64 " of lead-in",
		wrapped.bytes, idle.bytes, next.bytes - next.repeated_bytes, next.repeated_bytes);
}

/* Checks that the AUX records of READING end where the saved trace ends, and add up to its size. */
static enum verdict match_records(struct trial *trial, const struct reading *reading,
				  uint64_t saved)
{
	const struct source *source = capture_plan(trial->capture)->source;
	const struct aux_event *last = &reading->recent[reading->recent_count - 1];
	bool overwritten = last->flags & PERF_AUX_FLAG_OVERWRITE;
	uint64_t end = (last->offset + (overwritten ? 0 : last->size)) % reading->size, sum = 0;

	for (size_t i = 0; i < reading->recent_count; i++)
		sum += reading->recent[i].size;
	if (source->head == HEAD_OFFSET)
		return trial_result(trial, passed_if(end == reading->saved_head),
				    "the last record ends at %" PRIu64
				    ", and the saved trace at %" PRIu64,
				    end, reading->saved_head);
	return trial_result(trial,
			    passed_if(end == reading->saved_head &&
				      (sum == saved || reading->recent_count == RECENT_AUX_EVENTS)),
			    "%u records of %" PRIu64 " bytes end at %" PRIu64 "; %" PRIu64
			    " saved bytes end at %" PRIu64,
			    reading->recent_count, sum, end, saved, reading->saved_head);
}

static enum verdict check_aux_records(struct trial *trial)
{
	enum verdict verdict = trial_result(trial, FAILED, "the driver sent no AUX record");
	struct reading *readings;
	size_t count;

	if (!trial_begin(trial, (struct record_options){ 0 }))
		return FAILED;
	if (!capture_plan(trial->capture)->source)
		return trial_result(trial, SKIPPED, "sampled stacks have no AUX records");
	work_for(trial, 1);
	readings = capture_read(trial->capture, &count);
	for (size_t i = 0; i < count; i++)
		if (readings[i].recent_count && trial->snapshot->summary.buffers[i].bytes)
			verdict = match_records(trial, &readings[i],
						trial->snapshot->summary.buffers[i].bytes);
	free(readings);
	return verdict;
}

static enum verdict check_tiny_snapshot(struct trial *trial)
{
	struct buffer_summary got;

	/* One sample with a deep call chain would not fit. */
	if (!trial_begin(trial, (struct record_options){ .buffer_size = trial->small_buffer,
							 .snapshot_size = TINY_SNAPSHOT,
							 .call_graph = CALL_GRAPH_NONE }))
		return FAILED;
	got = work_for(trial, 4 * TINY_SNAPSHOT);
	return trial_result(
		trial, passed_if(got.bytes && got.bytes <= TINY_SNAPSHOT && got.lost.value),
		"asked for %" PRIu64 " bytes: saved %" PRIu64 ", and counted %" PRIu64 " as lost",
		TINY_SNAPSHOT, got.bytes, got.lost.value);
}

/* Adds the size of the overlap of A and B to *SHARED. Returns false if they differ there. */
static bool chunks_agree(const struct chunk *a, const struct chunk *b, uint64_t *shared)
{
	uint64_t start = max_u64(a->stream_offset, b->stream_offset);
	uint64_t size = sub_sat(min_u64(chunk_end(a), chunk_end(b)), start);

	if (!size || a->kind == CHUNK_SIDEBAND || a->kind != b->kind || a->buffer != b->buffer)
		return true;
	*shared += size;
	return memcmp(extent_memory(&a->bytes) + (start - a->stream_offset),
		      extent_memory(&b->bytes) + (start - b->stream_offset), size) == 0;
}

/* Detects a driver that publishes the AUX head before the trace is flushed to memory. */
static enum verdict check_running_copy(struct trial *trial)
{
	uint64_t shared = 0;
	bool agree = true;

	if (!trial_begin(trial, (struct record_options){ 0 }))
		return FAILED;
	for (uint64_t run_ns = NS_PER_MS; agree && run_ns <= 64 * NS_PER_MS; run_ns *= 2) {
		struct snapshot *late;

		workload_run(&trial->workload, run_ns);
		usleep((useconds_t)(run_ns / 2 / NS_PER_US));
		take_snapshot(trial);
		workload_wait(&trial->workload);
		late = capture_snapshot(trial->capture, (struct snapshot_flags){ .repeats = true });
		/*
		 * If the buffer wrapped an unknown number of times, equal offsets may hold
		 * different trace.
		 */
		if (summary_lost(&late->summary).certainty != CERTAINTY_AT_LEAST)
			for (size_t i = 0; i < late->chunk_count; i++)
				for (size_t k = 0; k < trial->snapshot->chunk_count; k++)
					agree &= chunks_agree(&late->chunks[i],
							      &trial->snapshot->chunks[k], &shared);
		snapshot_free(late);
	}
	if (!shared)
		return trial_result(trial, SKIPPED,
				    "no trace stayed in the buffer for long enough");
	return trial_result(
		trial, passed_if(agree), "%" PRIu64 " bytes copied while the thread ran %s", shared,
		agree ? "were the same afterwards" : "changed afterwards: use --freeze");
}

/* Returns whether work on CPU produces trace in its buffer, or in the sink that it shares. */
static bool cpu_yields_trace(struct trial *trial, int cpu)
{
	for (uint64_t run_ns = NS_PER_MS; run_ns < LONGEST_RUN_NS / 16; run_ns *= 4) {
		work(trial, run_ns);
		take_snapshot(trial);
		for (size_t i = 0; i < trial->snapshot->summary.buffer_count; i++) {
			const struct buffer_summary *buffer = &trial->snapshot->summary.buffers[i];

			if ((buffer->cpu == cpu || buffer->cpu < 0) && buffer->bytes)
				return true;
		}
	}
	return false;
}

static enum verdict check_per_cpu(struct trial *trial)
{
	struct privileges privileges;
	size_t tried = 0;

	privileges_find(&privileges);
	if (privileges.whole_cpus)
		return trial_result(trial, SKIPPED, "this user may not trace whole CPUs");
	if (!trial_begin(trial, (struct record_options){ .target.all_cpus = true,
							 .buffer_size = SMALL_BUFFER }))
		return FAILED;
	FOR_EACH_CPU (cpu, &capture_plan(trial->capture)->cpus) {
		if (!workload_move(&trial->workload, cpu))
			continue;
		if (!cpu_yields_trace(trial, cpu))
			return trial_result(trial, FAILED,
					    "work on CPU %d left no trace in its buffer", cpu);
		tried++;
	}
	return trial_result(trial, passed_if(tried), "each of %zu CPUs wrote to its buffer", tried);
}

static const struct {
	const char *name;
	enum verdict (*run)(struct trial *trial);
} checks[] = {
	{ "default_sizes", check_default_sizes },
	{ "partial_save", check_partial_save },
	{ "no_repeats", check_no_repeats },
	{ "aux_records", check_aux_records },
	{ "tiny_snapshot", check_tiny_snapshot },
	{ "running_copy", check_running_copy },
	{ "per_cpu", check_per_cpu },
	{ "decode", check_decoding },
};

json_t *selftest_run(const char *event, bool sampled)
{
	static const char *const words[] = { "ok", "failed", "skipped" };
	struct trial trial = { .event.text = event,
			       .small_buffer = sampled ? SMALL_SAMPLED_BUFFER : SMALL_BUFFER };
	json_t *results = json_array();
	struct error err;
	bool started = workload_start(&trial.workload, &err);

	for (size_t i = 0; i < COUNT_OF(checks); i++) {
		enum verdict verdict = started ? checks[i].run(&trial)
					       : trial_result(&trial, FAILED, "%s", err.cause);

		snapshot_free(trial.snapshot);
		capture_free(trial.capture);
		trial.snapshot = NULL;
		trial.capture = NULL;
		json_array_append_new(results,
				      json_pack("{ssssso}", "check", checks[i].name, "result",
						words[verdict], "detail", json_text(trial.detail)));
	}
	if (started)
		workload_stop(&trial.workload);
	return results;
}
