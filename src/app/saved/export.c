/* Parses the options of `auxtop export`, and selects the format and the buffers. */
#include "app/saved/export.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "app/saved/selection.h"
#include "base/cpus.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"

static const struct export_format formats[] = {
	{ "perf", ".data", false, export_perf },
	{ "raw", NULL, false, export_raw },
	{ "folded", ".folded", true, export_folded },
	{ "perfetto", ".json", true, export_perfetto },
	{ "csv", ".csv", true, export_csv },
};

enum {
	OPTION_FORMAT = OPTION_AFTER_DECODING,
	OPTION_BUFFER,
	OPTION_WAITS,
	MAX_NAMED_BUFFERS = 8,
};

const struct command_option export_options[] = {
	{ "format", OPTION_FORMAT, VALUE_NEEDED, "NAME",
	  "perf, raw, folded, perfetto or csv (default: from FILE's extension, else perf)" },
	{ "output", 'o', VALUE_NEEDED, "FILE", "where to write; - is standard output" },
	{ "index", OPTION_BUFFER, VALUE_NEEDED, "N", "only the buffer with this index" },
	{ "waits", OPTION_WAITS, VALUE_NONE, NULL,
	  "in a perf.data, include the samples that record waits" },
	FILTER_OPTIONS,
	STALL_OPTION,
	MEANING_OPTIONS,
	SELECTION_OPTIONS,
	{ 0 },
};

struct export_request {
	const struct export_format *format;
	const char *path;
	int32_t index;
	bool with_waits;
	struct decode_request decode;
	int decoding_key; /* the key of an option that requires decoding, or 0 */
};

bool export_wants(const struct buffer_choice *choice, const struct buffer_summary *buffer)
{
	struct error ignored;
	struct cpus cpus;

	if ((choice->tid >= 0 && buffer->tid != choice->tid) ||
	    (choice->index >= 0 && buffer->index != (uint32_t)choice->index))
		return false;
	return choice->cpu < 0 || buffer->cpu == choice->cpu ||
	       (buffer->cpu < 0 && buffer->tid < 0 && buffer->cpus &&
		cpus_parse(buffer->cpus, &cpus, &ignored) && cpus_has(&cpus, choice->cpu));
}

static void name_buffer(char *out, size_t size, const struct buffer_summary *buffer)
{
	if (buffer->cpu >= 0)
		text_append(out, size, "--cpu %d", buffer->cpu);
	else if (buffer->tid >= 0)
		text_append(out, size, "--tid %d", buffer->tid);
	else
		text_append(out, size, "--index %u", buffer->index);
	text_append(out, size, " (%s)", format_size(buffer->bytes).text);
}

static bool suggest_buffers(const struct summary *summary, struct error *err)
{
	char names[sizeof(err->remedy)] = "";
	size_t named = 0;

	for (size_t i = 0; i < summary->buffer_count; i++) {
		if (!summary->buffers[i].bytes || named++ >= MAX_NAMED_BUFFERS)
			continue;
		text_append(names, sizeof(names), named > 1 ? ", " : "choose from ");
		name_buffer(names, sizeof(names), &summary->buffers[i]);
	}
	if (named > MAX_NAMED_BUFFERS)
		text_append(names, sizeof(names), ", and more that 'auxtop ls --json' lists");
	return fail_remedy(err, "%s", named ? names : "no buffer has any trace");
}

/* Empty buffers do not count towards MAX. */
bool export_check_choice(const struct export_job *job, size_t max, struct error *err)
{
	const struct summary *summary = &job->snapshot->summary;
	size_t chosen = 0, filled = 0;

	for (size_t i = 0; i < summary->buffer_count; i++) {
		bool wanted = export_wants(&job->choice, &summary->buffers[i]);

		chosen += wanted;
		filled += wanted && summary->buffers[i].bytes;
		if (wanted && job->choice.cpu >= 0 && summary->buffers[i].cpu < 0)
			print_warning(
				"CPU %d shares its buffer, so the output has the trace of CPUs %s",
				job->choice.cpu, summary->buffers[i].cpus);
	}
	if (!chosen)
		error_set(err, "the recording has no such buffer");
	else if (filled > max)
		error_set_usage(err, "%zu buffers have trace, but this format holds only one",
				filled);
	else
		return true;
	return suggest_buffers(summary, err);
}

const struct export_format *export_format_of(const char *path)
{
	const char *ending = strrchr(path, '.');

	for (size_t i = 0; ending && i < COUNT_OF(formats); i++)
		if (formats[i].ending && strcasecmp(ending, formats[i].ending) == 0)
			return &formats[i];
	return NULL;
}

/* LIST has extensions, each followed by a space. */
static bool has_extension_in(const char *path, const char *list)
{
	const char *ending = strrchr(basename(path), '.');
	const char *found = ending ? strcasestr(list, ending) : NULL;

	while (found && found[strlen(ending)] != ' ')
		found = strcasestr(found + 1, ending);
	return found;
}

/* Names such as perf.data.old and trace.1 are usual for a perf.data, so most extensions pass. */
static bool choose_format(struct export_request *request, struct error *err)
{
	const char *path = request->path, *name = basename(path);

	if (!request->format)
		request->format = export_format_of(path);
	if (request->format)
		return true;
	if (has_extension_in(path, ".svg .png .pdf .html .htm .txt .tsv .xml .jsonl .pprof .pb "
				   ".pftrace .perfetto .perfetto-trace .collapsed .speedscope ")) {
		error_set_usage(err, "no export format has the extension of %s", path);
		return fail_remedy(err, "use .data, .folded (for flame graph tools), .json (for "
					"Perfetto) or .csv, or choose the format with --format");
	}
	if (has_extension_in(path, ".gz .zst .xz .bz2 .zip ") ||
	    (strchr(name, '.') && !strcasestr(name, ".data") && !strcasestr(name, ".perf")))
		print_warning(
			"writing %s as an uncompressed perf.data; --format chooses the format",
			path);
	request->format = formats;
	return true;
}

static bool parse_format(struct export_request *request, const char *name, struct error *err)
{
	char names[128] = "";

	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (strcmp(formats[i].name, name) == 0) {
			request->format = &formats[i];
			return true;
		}
		text_append(names, sizeof(names), "%s%s", i ? ", " : "", formats[i].name);
	}
	error_set_usage(err, "there is no format '%s'", name);
	return fail_remedy(err, "choose from %s", names);
}

static bool handle_option(void *context, int key, const char *value, struct error *err)
{
	struct export_request *request = context;
	uint64_t index;

	decode_request_mark(&request->decode, export_options, key);
	switch (key) {
	case OPTION_FORMAT:
		return parse_format(request, value, err);
	case 'o':
		request->path = value;
		return true;
	case OPTION_WAITS:
		request->with_waits = true;
		return true;
	case OPTION_BUFFER:
		if (!parse_count(value, 0, INT32_MAX, &index, err))
			return false;
		request->index = (int32_t)index;
		return true;
	default:
		if (key >= OPTION_PID && key != OPTION_TID && key != OPTION_SYMFS)
			request->decoding_key = key;
		return decode_request_parse(&request->decode, key, value, err);
	}
}

static bool check_options(const struct export_request *request, struct error *err)
{
	const struct command_option *option = export_options;
	int key = !request->format->decodes ? request->decoding_key
		  : request->index >= 0     ? OPTION_BUFFER
					    : 0;

	if (!key)
		return true;
	while (option->key != key)
		option++;
	error_set_usage(err, "--%s cannot be used with --format %s", option->name,
			request->format->name);
	return fail_remedy(
		err, request->format->decodes
			     ? "use --cpu or --tid"
			     : "that format holds whole buffers; use folded, perfetto or csv");
}

static void warn_of_unused_options(const struct export_request *request)
{
	const struct export_format *format = request->format;

	if (request->decode.symfs && !format->decodes)
		print_warning("--symfs has no effect with --format %s, which reads no binaries",
			      format->name);
	if (request->with_waits && format->write != export_perf)
		print_warning("--waits has no effect with --format %s", format->name);
	if (decode_request_has(&request->decode, OPTION_UNIT) && format->write != export_folded)
		print_warning("--unit has no effect with --format %s; it applies to 'report' and "
			      "to --format folded",
			      format->name);
}

bool export_write(const struct export_format *format, struct export_job *job, struct error *err)
{
	bool done =
		!format->decodes || decode_run_open(&job->run, job->request, job->snapshot, err);

	if (job->output.stream == stdout && lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0)
		job->run.options.progress = NULL;
	done = done && format->write(job, err);
	decode_run_end(&job->run);
	return done;
}

static bool export_paths(struct export_request *request, const struct operands *paths,
			 struct error *err)
{
	struct export_job job = { .choice = { request->decode.filter.cpu,
					      request->decode.filter.tid, request->index },
				  .with_waits = request->with_waits,
				  .request = &request->decode };
	struct snapshot *snapshot;
	bool done;

	if (!request->path) {
		error_set_usage(err, "'export' needs an output file");
		return fail_remedy(err, "add -o FILE, or -o - for standard output");
	}
	if (!choose_format(request, err) || !check_options(request, err) ||
	    !output_check_target(request->path, paths, err) ||
	    !output_open(&job.output, request->path, !request->format->decodes, err))
		return false;
	warn_of_unused_options(request);
	thread_lower_priority();
	job.snapshot = snapshot = selection_load(&request->decode.selection, paths, err);
	done = output_close(&job.output, snapshot && export_write(request->format, &job, err), err);
	snapshot_free(snapshot);
	return done;
}

int export_run(const struct command *command, int argc, char **argv)
{
	struct export_request request = { .index = -1, .decode = DECODE_REQUEST };
	struct operands paths;
	struct error err;
	bool done = command_parse(command, argc, argv, handle_option, &request, &paths, &err) &&
		    export_paths(&request, &paths, &err);

	selection_free(&request.decode.selection);
	return done || err.errnum == EPIPE ? EXIT_DONE : error_report(&err);
}
