/* The background jobs that load, decode and export snapshots for the browser. */
#include "app/saved/analysis.h"

#include <stdlib.h>
#include <string.h>

#include "app/saved/export.h"
#include "app/saved/report.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/ring/look_back.h"

#define MAX_CHECKED_BYTES (32 * MIB)

struct analysis_request analysis_request_for(const char *path, const char *symfs, const char *event)
{
	struct analysis_request request = { 0 };

	text_copy(request.path, sizeof(request.path), path);
	text_copy(request.symfs, sizeof(request.symfs), symfs ? symfs : "");
	text_copy(request.event, sizeof(request.event), event ? event : "");
	return request;
}

static void add_warning(void *context, const char *text)
{
	struct loaded *loaded = context;

	*ARRAY_ADD(loaded->warnings, loaded->warning_count) = must_strdup(text);
}

static void free_loaded(void *result)
{
	struct loaded *loaded = result;

	for (size_t i = 0; i < loaded->warning_count; i++)
		free(loaded->warnings[i]);
	free(loaded->warnings);
	free(loaded->symfs);
	free(loaded->event);
	snapshot_free(loaded->snapshot);
	free(loaded);
}

static bool add_look_back(const char *ring, struct id_range *ids, struct error *err)
{
	struct listing *listing = listing_open(ring, err);
	bool good = listing && listing_refresh(listing, err);

	if (good && listing_find(listing, ids->first)) {
		size_t count;
		uint64_t *earlier = look_back(listing, ids->first, &count);

		if (count)
			ids->first = earlier[count - 1];
		free(earlier);
	}
	if (listing)
		listing_close(listing);
	return good;
}

static void *load(struct job *job, const void *arguments)
{
	const struct analysis_request *request = arguments;
	const char *path = request->path;
	struct loaded *loaded = must_alloc(1, sizeof(*loaded));
	struct load_options options = { .ids = &loaded->ids,
					.id_count = request->ids.last != 0,
					.check = request->file_bytes <= MAX_CHECKED_BYTES,
					.warn = add_warning,
					.context = loaded };

	loaded->ids = request->ids;
	loaded->symfs = request->symfs[0] ? must_strdup(request->symfs) : NULL;
	loaded->event = request->event[0] ? must_strdup(request->event) : NULL;
	if (!request->look_back || add_look_back(path, &loaded->ids, &job->err))
		loaded->snapshot = load_paths(&path, 1, &options, &job->err);
	if (loaded->snapshot)
		return loaded;
	if (loaded->warning_count)
		error_set(&job->err, "%s", loaded->warnings[0]);
	free_loaded(loaded);
	return NULL;
}

struct job *analysis_load(const struct analysis_request *request)
{
	static const struct job_ops ops = { "Opening", false, load, free_loaded };

	return job_start(&ops, NULL, request, sizeof(*request));
}

static void *open_decoding(struct job *job, const void *arguments)
{
	const struct loaded *loaded = job_result(job->parent);

	(void)arguments;
	return decoding_open_event(loaded->snapshot, loaded->symfs, loaded->event, &job->err);
}

static void close_decoding(void *result)
{
	decoding_close(result);
}

struct job *analysis_open(struct job *loading)
{
	static const struct job_ops ops = { "Reading records", false, open_decoding,
					    close_decoding };

	return job_start(&ops, loading, "", 1);
}

static void *build_profile(struct job *job, const void *arguments)
{
	const struct profile_request *request = arguments;
	struct walk_options options = { .filter = request->filter,
					.progress = &job->progress,
					.waits = request->wall_clock };
	struct sums sums;

	sums.profile = profile_build(job_result(job->parent), &options,
				     PROFILE_SITES | (request->wall_clock ? PROFILE_WALL_CLOCK : 0),
				     &job->err);
	if (!sums.profile)
		return NULL;
	sums.tree = call_tree_build(sums.profile);
	return must_copy(&sums, 1, sizeof(sums));
}

static void free_sums(void *result)
{
	struct sums *sums = result;

	call_tree_free(&sums->tree);
	profile_free(sums->profile);
	free(sums);
}

struct job *analysis_profile(struct job *opening, const struct profile_request *request)
{
	static const struct job_ops ops = { "Decoding", true, build_profile, free_sums };

	return job_start(&ops, opening, request, sizeof(*request));
}

static void *build_timeline(struct job *job, const void *arguments)
{
	return timeline_build(job_result(job->parent), arguments, TIMELINE_BUDGET, &job->progress,
			      &job->err);
}

static void free_timeline(void *result)
{
	timeline_free(result);
}

struct job *analysis_timeline(struct job *opening, const struct timeline_request *request)
{
	static const struct job_ops ops = { "Building the timeline", true, build_timeline,
					    free_timeline };

	return job_start(&ops, opening, request, sizeof(*request));
}

static struct explanation *explain_for(struct job *job, struct decoding *decoding, bool brief)
{
	struct explain_request request = EXPLAIN_REQUEST;

	request.progress = &job->progress;
	request.brief = brief;
	return explanation_build(decoding, &request, &job->err);
}

static void *explain(struct job *job, const void *arguments)
{
	return explain_for(job, job_result(job->parent), *(const bool *)arguments);
}

static void free_explanation(void *result)
{
	explanation_free(result);
}

struct job *analysis_explain(struct job *opening, bool brief)
{
	static const struct job_ops ops = { "Explaining", true, explain, free_explanation };

	return job_start(&ops, opening, &brief, sizeof(brief));
}

static void *find_cause(struct job *job, const void *arguments)
{
	struct loaded *loaded = load(job, arguments);
	struct decoding *decoding =
		loaded ? decoding_open(loaded->snapshot, loaded->symfs, &job->err) : NULL;
	struct explanation *explanation = decoding ? explain_for(job, decoding, true) : NULL;
	char *text = NULL;

	if (explanation)
		text = must_strdup(
			explanation->stall_count ? stall_cause_text(explanation->stalls).text : "");
	explanation_free(explanation);
	decoding_close(decoding);
	if (loaded)
		free_loaded(loaded);
	return text;
}

struct job *analysis_find_cause(const struct analysis_request *request)
{
	static const struct job_ops ops = { "Explaining", false, find_cause, free };

	return job_start(&ops, NULL, request, sizeof(*request));
}

static void *annotate(struct job *job, const void *arguments)
{
	const struct sums *sums = job_result(job->parent);

	return annotation_build(job_result(job->parent->parent), sums->profile,
				*(const struct function *const *)arguments);
}

static void free_annotation(void *result)
{
	annotation_free(result);
}

struct job *analysis_annotate(struct job *summing, const struct function *function)
{
	static const struct job_ops ops = { "Disassembling", true, annotate, free_annotation };

	return job_start(&ops, summing, &function, sizeof(const struct function *));
}

static void *read_packets(struct job *job, const void *arguments)
{
	return packet_window_read(job_result(job->parent), arguments, &job->progress, &job->err);
}

static void free_packets(void *result)
{
	packet_window_free(result);
}

struct job *analysis_packets(struct job *opening, const struct packet_request *request)
{
	static const struct job_ops ops = { "Reading packets", false, read_packets, free_packets };

	return job_start(&ops, opening, request, sizeof(*request));
}

struct export_args {
	struct analysis_request request;
	char path[PATH_MAX];
};

bool analysis_check_export(const char *path, struct error *err)
{
	return export_format_of(path) ||
	       fail(err, "the file name must end in " ANALYSIS_EXPORT_ENDINGS);
}

static void *export(struct job *job, const void *arguments)
{
	const struct export_args *args = arguments;
	const struct export_format *format = export_format_of(args->path);
	struct decode_request request = DECODE_REQUEST;
	struct export_job export = { .choice = { -1, -1, -1 },
				     .request = &request,
				     .run.quiet = true };
	struct loaded *loaded = load(job, &args->request);
	bool done;

	if (!loaded)
		return NULL;
	export.snapshot = loaded->snapshot;
	request.symfs = loaded->symfs;
	request.event = loaded->event;
	done = output_open(&export.output, args->path, true, &job->err) &&
	       output_close(&export.output, export_write(format, &export, &job->err), &job->err);
	free_loaded(loaded);
	return done ? must_format("exported to %s", args->path) : NULL;
}

struct job *analysis_export(const struct analysis_request *request, const char *path)
{
	static const struct job_ops ops = { "Exporting", false, export, free };
	struct export_args args = { .request = *request };

	text_copy(args.path, sizeof(args.path), path);
	return job_start(&ops, NULL, &args, sizeof(args));
}

/* The job's copy of its arguments ends with the text to write. */
struct text_args {
	char path[PATH_MAX];
	char text[];
};

static void *write_text(struct job *job, const void *arguments)
{
	const struct text_args *args = arguments;
	struct output output;
	bool done = output_open(&output, args->path, true, &job->err) &&
		    output_close(&output,
				 output_write(&output, args->text, strlen(args->text), &job->err),
				 &job->err);

	return done ? must_format("exported to %s", args->path) : NULL;
}

struct job *analysis_export_comparison(struct profile *before, struct profile *after, bool by_time,
				       const char *path)
{
	static const struct job_ops ops = { "Exporting", false, write_text, free };
	struct report sides[] = {
		{ .decoding = before->decoding, .profile = before, .by_time = by_time },
		{ .decoding = after->decoding, .profile = after, .by_time = by_time },
	};
	struct comparison comparison = profiles_compare(before, after, by_time);
	json_t *json = comparison_json(&sides[0], &sides[1], &comparison);
	size_t flags = JSON_INDENT(2) | JSON_ENSURE_ASCII,
	       length = json_dumpb(json, NULL, 0, flags);
	size_t size = sizeof(struct text_args) + length + sizeof("\n");
	struct text_args *args = must_alloc(1, size);
	struct job *job;

	text_copy(args->path, sizeof(args->path), path);
	args->text[json_dumpb(json, args->text, length, flags)] = '\n';
	job = job_start(&ops, NULL, args, size);
	free(args);
	json_decref(json);
	free(comparison.rows);
	return job;
}
