/* `auxtop explain`: its options, and the snapshots that it explains. */
#include "app/saved/explain_command.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "app/saved/decode_request.h"
#include "app/saved/explain_output.h"
#include "base/text.h"
#include "base/thread.h"

enum {
	OPTION_JSON = OPTION_AFTER_DECODING
};

const struct command_option explain_options[] = {
	{ "json", OPTION_JSON, VALUE_NONE, NULL, "print JSON, with every stall" },
	{ "tid", OPTION_TID, VALUE_NEEDED, "N", "explain this thread" },
	{ "time", OPTION_TIME, VALUE_NEEDED, "FROM,TO",
	  "in this range: -5ms,+1ms around the trigger, or perf timestamps" },
	{ "symfs", OPTION_SYMFS, VALUE_NEEDED, "DIR", "also look for binaries under DIR" },
	{ "debuginfod", OPTION_DEBUGINFOD, VALUE_NONE, NULL, DEBUGINFOD_HELP },
	SELECTION_OPTIONS,
	{ 0 },
};

struct explaining {
	struct decode_request request;
	bool json;
	struct stall_collection collection;
	size_t explained;
	struct error failure; /* the latest */
};

static bool handle_option(void *context, int key, const char *value, struct error *err)
{
	struct explaining *explaining = context;

	decode_request_mark(&explaining->request, explain_options, key);
	explaining->json |= key == OPTION_JSON;
	return key == OPTION_JSON || decode_request_parse(&explaining->request, key, value, err);
}

static bool check_thread(const struct decoding *decoding, int32_t tid, struct error *err)
{
	struct validity ignored = ALWAYS;

	if (tid < 0 || machine_thread(&decoding->machine, tid, UNKNOWN, &ignored))
		return true;
	error_set(err, "the recording has no thread %d", tid);
	return fail_remedy(err, "'auxtop report' lists its threads");
}

static bool explain_snapshot(struct explaining *explaining, const struct snapshot *snapshot,
			     struct error *err)
{
	struct decode_run run = { 0 };
	bool done = decode_run_open(&run, &explaining->request, snapshot, err) &&
		    check_thread(run.decoding, run.options.filter.tid, err) &&
		    decode_run_explain(&run, false, err);

	if (done)
		collection_add(&explaining->collection, &snapshot->summary, run.explanation);
	explaining->explained += done;
	decode_run_end(&run);
	return done;
}

/* One snapshot that cannot be decoded does not hide the others. */
static void explain_one_of(void *context, const struct snapshot *snapshot, size_t count)
{
	struct explaining *explaining = context;

	if (!explain_snapshot(explaining, snapshot, &explaining->failure) && count > 1)
		print_warning("left out snapshot %" PRIu64 ": %s", snapshot->summary.id,
			      explaining->failure.cause);
}

/* An interval that the user names may span snapshots. Otherwise each has its own stalls. */
static bool explain_paths(struct explaining *explaining, const struct operands *paths,
			  struct error *err)
{
	const struct decode_request *request = &explaining->request;
	struct load_options options = selection_options(&request->selection);
	struct snapshot *merged;
	size_t untimed = 0;
	char note[160];
	bool done;

	if (decode_request_has(request, OPTION_TIME) || decode_request_has(request, OPTION_TID)) {
		merged = selection_load(&request->selection, paths, err);
		done = merged && explain_snapshot(explaining, merged, err);
		snapshot_free(merged);
		return done;
	}
	if (!load_each((const char *const *)paths->words, paths->count, &options, explain_one_of,
		       explaining, request->selection.id_count ? NULL : &untimed, err))
		return false;
	text_format(
		note, sizeof(note),
		"Left out %zu snapshot%s in which no trigger timed a call; --id N explains one.",
		untimed, untimed == 1 ? "" : "s");
	if (untimed)
		collection_add_note(&explaining->collection, note);
	if (!explaining->explained)
		*err = explaining->failure;
	return explaining->explained;
}

static bool print_stalls(struct explaining *explaining, struct error *err)
{
	struct stall_collection *collection = &explaining->collection;

	if (explaining->json)
		return json_print(collection_json(collection), err);
	collection->whole_ring =
		explaining->explained > 1 && !explaining->request.selection.id_count;
	collection_print(collection);
	return true;
}

int explain_run(const struct command *command, int argc, char **argv)
{
	struct explaining explaining = { .request = DECODE_REQUEST };
	char *default_paths[] = { (char[]){ DEFAULT_RING }, NULL };
	struct operands paths;
	struct error err;
	bool done;

	thread_lower_priority();
	done = command_parse(command, argc, argv, handle_option, &explaining, &paths, &err);
	if (done && !paths.count)
		paths = (struct operands){ default_paths, 1 };
	done = done && explain_paths(&explaining, &paths, &err) && print_stalls(&explaining, &err);
	collection_free(&explaining.collection);
	selection_free(&explaining.request.selection);
	return done || err.errnum == EPIPE ? EXIT_DONE : error_report(&err);
}
