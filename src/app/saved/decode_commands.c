/* The commands report and dump. */
#include "app/saved/decode_commands.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "app/saved/decode_request.h"
#include "app/saved/explain_command.h"
#include "app/saved/report.h"
#include "base/file.h"
#include "base/json.h"
#include "base/thread.h"
#include "decode/pipeline/packets.h"

enum {
	OPTION_JSON = OPTION_AFTER_DECODING,
	OPTION_COUNT,
	OPTION_COMPARE,
	OPTION_LINES,
	OPTION_LIMIT,
	DEFAULT_LIMIT = 30,
};

static const struct command_option report_options[] = {
	{ "json", OPTION_JSON, VALUE_NONE, NULL, "print JSON, with every row" },
	{ "compare", OPTION_COMPARE, VALUE_NEEDED, "AFTER",
	  "compare PATH with the recording AFTER" },
	{ "lines", OPTION_LINES, VALUE_NONE, NULL,
	  "also list the hottest instructions and their lines" },
	{ "limit", OPTION_LIMIT, VALUE_NEEDED, "N", "rows in each table (default 30; 0 is all)" },
	STALL_OPTION,
	MEANING_OPTIONS,
	FILTER_OPTIONS,
	SELECTION_OPTIONS,
	{ 0 },
};

static const struct command_option dump_options[] = {
	{ "count", OPTION_COUNT, VALUE_NONE, NULL, "only count the packets of each kind" },
	{ "json", OPTION_JSON, VALUE_NONE, NULL, "print the counts as JSON" },
	FILTER_OPTIONS,
	SELECTION_OPTIONS,
	{ 0 },
};

struct decode_args {
	const struct command_option *options;
	struct decode_request request;
	bool json, count, lines;
	char *after;
	uint64_t limit;
};

static bool handle_option(void *context, int key, const char *value, struct error *err)
{
	struct decode_args *args = context;

	decode_request_mark(&args->request, args->options, key);
	if (key == OPTION_LIMIT)
		return parse_count(value, 0, UINT32_MAX, &args->limit, err);
	if (key < OPTION_AFTER_DECODING)
		return decode_request_parse(&args->request, key, value, err);
	args->json |= key == OPTION_JSON;
	args->count |= key == OPTION_COUNT;
	args->lines |= key == OPTION_LINES;
	if (key == OPTION_COMPARE)
		args->after = (char *)value;
	return true;
}

/* A slow call may have only waited, and then the functions that ran say nothing about it. */
static void find_stall(struct report *report, struct decode_run *run,
		       const struct decode_args *args)
{
	bool has_call = run->loaded->summary.call_ns != UNKNOWN && !args->after;
	struct error ignored;

	/* If the trace cannot be read, building the profile fails too, and says why. */
	if (!run->explanation && has_call && filter_is_empty(&run->options.filter))
		(void)decode_run_explain(run, true, &ignored);
	if (run->explanation && run->explanation->stall_count)
		report->stall = run->explanation->stalls;
	report->stall_only = args->request.stall_only;
	run->options.waits |= has_call || report->stall;
}

static bool build_report(struct report *report, struct decode_run *run,
			 const struct decode_args *args, const struct operands *paths,
			 struct error *err)
{
	*report = (struct report){ .path = paths->words[0],
				   .lines = args->lines,
				   .by_time = args->request.by_time,
				   .limit = args->limit ? args->limit : SIZE_MAX };
	if (!decode_run_load(run, &args->request, paths, err))
		return false;
	report->decoding = run->decoding;
	run->options.lines = args->lines;
	find_stall(report, run, args);
	report->profile = profile_build(run->decoding, &run->options,
					decode_request_profile_flags(&args->request) |
						(args->lines ? PROFILE_SITES : 0),
					err);
	if (!report->profile)
		return false;
	decode_run_print_notes(run, &report->profile->result);
	if (report->by_time && report->profile->total.count && !report->profile->timed)
		return fail_time_unit(err);
	if (report->by_time)
		profile_sort(report->profile, true);
	return true;
}

static bool check_units(const struct report *before, const struct report *after, struct error *err)
{
	if (strcmp(report_unit(before), report_unit(after)) != 0) {
		error_set(err, "%s counts %s, and %s counts %s", before->path, report_unit(before),
			  after->path, report_unit(after));
		return fail_remedy(err, "compare recordings of one source, or add --unit time");
	}
	if (before->by_time || profiles_are_alike(before->profile, after->profile) ||
	    (before->profile->timed && after->profile->timed))
		return true;
	error_set(err, "%s and %s have samples of different events", before->path, after->path);
	return fail_remedy(err, "compare recordings of one event, or choose one with --event");
}

/* --id and --recording apply to PATH only, not to the --compare file. */
static bool compare(const struct report *before, struct decode_args args, struct error *err)
{
	struct decode_run run = { 0 };
	struct report after;
	bool done;

	args.request.selection = (struct selection){ 0 };
	done = build_report(&after, &run, &args, &(struct operands){ &args.after, 1 }, err) &&
	       check_units(before, &after, err);
	if (done) {
		struct comparison rows =
			profiles_compare(before->profile, after.profile, after.by_time);

		if (args.json)
			done = json_print(comparison_json(before, &after, &rows), err);
		else
			comparison_print(before, &after, &rows);
		free(rows.rows);
	}
	profile_free(after.profile);
	decode_run_end(&run);
	return done;
}

static bool report(struct decode_run *run, const struct decode_args *args,
		   const struct operands *paths, struct error *err)
{
	struct report report;
	bool done;

	if (args->lines && args->after) {
		error_set_usage(err, "--compare and --lines cannot be used together");
		return fail_remedy(err, "omit --lines, or report on each recording separately");
	}
	if (args->json && decode_request_has(&args->request, OPTION_LIMIT) && args->limit)
		print_warning("--limit has no effect with --json, which lists every row");
	done = build_report(&report, run, args, paths, err);
	if (done && args->after)
		done = compare(&report, *args, err);
	else if (done && args->json)
		done = json_print(report_json(&report), err);
	else if (done)
		report_print(&report);
	profile_free(report.profile);
	return done;
}

static bool write_out(void *written, const void *text, size_t size, struct error *err)
{
	*(bool *)written = true;
	return file_write_all(STDOUT_FILENO, text, size) ||
	       fail_errno(err, errno, "cannot write to standard output");
}

static bool print_counts(const struct packet_counts *counts, bool json, struct error *err)
{
	json_t *object = json ? json_object() : NULL;

	for (const struct packet_count *row = counts->rows;
	     row && row < counts->rows + counts->count; row++) {
		if (json)
			json_object_set_new(object, row->name, json_count(row->count));
		else
			printf("%-22s %12" PRIu64 "\n", row->name, row->count);
	}
	return !json || json_print(object, err);
}

static bool dump(struct decode_run *run, const struct decode_args *args,
		 const struct operands *paths, struct error *err)
{
	struct packet_counts counts = { 0 };
	bool done, written = false;

	if (args->json && !args->count) {
		error_set_usage(err, "'dump' can print only the packet counts as JSON");
		return fail_remedy(err, "add --count");
	}
	if (args->request.symfs)
		print_warning("--symfs has no effect on 'dump', which reads no binaries");
	if (!decode_run_load(run, &args->request, paths, err))
		return false;
	/* Show progress only when writing to a file. It would overwrite a terminal or a pager. */
	if (args->count)
		done = packets_count(run->decoding, &run->options.filter, &run->progress, &counts,
				     err);
	else
		done = packets_print(run->decoding, &run->options.filter,
				     lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0 ? NULL : &run->progress,
				     write_out, &written, err);
	decode_run_print_notes(run, NULL);
	if (done && !written && !counts.count && !filter_is_empty(&run->options.filter))
		print_warning("no packet passes the filter; packets whose time or thread is "
			      "unknown never pass --time, --pid or --tid");
	done = done && (!args->count || print_counts(&counts, args->json, err));
	free(counts.rows);
	return done;
}

static int run_command(const struct command *command, int argc, char **argv)
{
	struct decode_args args = { command->options, DECODE_REQUEST, .limit = DEFAULT_LIMIT };
	struct decode_run run = { 0 };
	char *default_paths[] = { (char[]){ DEFAULT_RING }, NULL };
	struct operands paths;
	struct error err;
	bool done;

	thread_lower_priority();
	done = command_parse(command, argc, argv, handle_option, &args, &paths, &err);
	if (done && !paths.count)
		paths = (struct operands){ default_paths, 1 };
	done = done &&
	       (command->options == dump_options ? dump : report)(&run, &args, &paths, &err);
	decode_run_end(&run);
	selection_free(&args.request.selection);
	return done || err.errnum == EPIPE ? EXIT_DONE : error_report(&err);
}

const struct command decode_commands[] = {
	{ "explain", "[PATH...]", "Say why each slow call was slow.", explain_options, explain_run,
	  0, SIZE_MAX, false },
	{ "report", "[PATH...]", "Show the hottest functions and threads.", report_options,
	  run_command, 0, SIZE_MAX, false },
	{ "dump", "[PATH...]", "List the trace's packets, or count them.", dump_options,
	  run_command, 0, SIZE_MAX, false },
	{ 0 },
};
