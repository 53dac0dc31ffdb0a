#include "app/export.h"

#include <string.h>

#include "app/selection.h"
#include "base/cpus.h"
#include "base/text.h"
#include "base/units.h"

static const struct format {
	const char *name;
	bool binary;
	bool (*write)(struct export_job *job, struct error *err);
} formats[] = {
	{ "perf", true, export_perf },
	{ "raw", true, export_raw },
};

enum {
	OPTION_FORMAT = OPTION_AFTER_SELECTION,
	OPTION_CPU,
	OPTION_TID,
	OPTION_BUFFER,
	MOST_NAMED_BUFFERS = 8,
};

const struct command_option export_options[] = {
	{ "format", OPTION_FORMAT, VALUE_NEEDED, "NAME",
	  "perf (one perf.data, the default) or raw (one buffer's trace)" },
	{ "output", 'o', VALUE_NEEDED, "FILE", "where to write; - is standard output" },
	{ "cpu", OPTION_CPU, VALUE_NEEDED, "N",
	  "only this CPU's buffer, or the sink that it shares" },
	{ "tid", OPTION_TID, VALUE_NEEDED, "N", "only this thread's buffer" },
	{ "index", OPTION_BUFFER, VALUE_NEEDED, "N", "only the buffer with this index" },
	SELECTION_OPTIONS,
	{ 0 },
};

struct export_request {
	const struct format *format;
	const char *path;
	struct buffer_choice choice;
	struct selection selection;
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
		if (!summary->buffers[i].bytes || named++ >= MOST_NAMED_BUFFERS)
			continue;
		text_append(names, sizeof(names), named > 1 ? ", " : "choose from ");
		name_buffer(names, sizeof(names), &summary->buffers[i]);
	}
	if (named > MOST_NAMED_BUFFERS)
		text_append(names, sizeof(names), ", and more that 'auxtop ls --json' lists");
	return fail_remedy(err, "%s", named ? names : "no buffer has any trace");
}

/* Buffers that are empty stand in nobody's way. */
bool export_check_choice(const struct export_job *job, size_t most, struct error *err)
{
	const struct summary *summary = &job->snapshot->summary;
	size_t chosen = 0, filled = 0;

	for (size_t i = 0; i < summary->buffer_count; i++) {
		bool wanted = export_wants(&job->choice, &summary->buffers[i]);

		chosen += wanted;
		filled += wanted && summary->buffers[i].bytes;
	}
	if (!chosen)
		error_set(err, "the recording has no such buffer");
	else if (filled > most)
		error_set_usage(err, "%zu buffers have trace, and this format holds one", filled);
	else
		return true;
	return suggest_buffers(summary, err);
}

static bool take_format(struct export_request *request, const char *name, struct error *err)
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

static bool take_number(const char *text, int32_t *number, struct error *err)
{
	uint64_t value;

	if (!parse_count(text, 0, INT32_MAX, &value, err))
		return false;
	*number = (int32_t)value;
	return true;
}

static bool take_option(void *context, int key, const char *value, struct error *err)
{
	struct export_request *request = context;

	switch (key) {
	case OPTION_FORMAT:
		return take_format(request, value, err);
	case 'o':
		request->path = value;
		return true;
	case OPTION_CPU:
		return take_number(value, &request->choice.cpu, err);
	case OPTION_TID:
		return take_number(value, &request->choice.tid, err);
	case OPTION_BUFFER:
		return take_number(value, &request->choice.index, err);
	default:
		return selection_take(&request->selection, key, value, err);
	}
}

static bool export_paths(const struct export_request *request, const struct operands *paths,
			 struct error *err)
{
	struct export_job job = { .choice = request->choice };
	struct snapshot *snapshot;
	bool done;

	if (!request->path) {
		error_set_usage(err, "'export' needs to know where to write");
		return fail_remedy(err, "add -o FILE, or -o - for standard output");
	}
	if (!output_check_target(request->path, paths, err) ||
	    !output_open(&job.output, request->path, request->format->binary, err))
		return false;
	job.snapshot = snapshot = selection_load(&request->selection, paths, err);
	done = output_close(&job.output, snapshot && request->format->write(&job, err), err);
	snapshot_free(snapshot);
	return done;
}

int export_run(const struct command *command, int argc, char **argv)
{
	struct export_request request = { .format = formats, .choice = { -1, -1, -1 } };
	struct operands paths;
	struct error err;
	bool done = command_parse(command, argc, argv, take_option, &request, &paths, &err) &&
		    export_paths(&request, &paths, &err);

	selection_free(&request.selection);
	return done ? EXIT_DONE : error_report(&err);
}
