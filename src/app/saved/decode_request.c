/* Parses the decoding options, opens the decoding, and shows its progress. */
#include "app/saved/decode_request.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cpus.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "decode/analysis/profile.h"

#define QUIET_NS (500 * NS_PER_MS)
#define REFRESH_NS (100 * NS_PER_MS)

static bool parse_number(const char *text, int32_t *number, struct error *err)
{
	uint64_t value;

	if (!parse_count(text, 0, INT32_MAX, &value, err))
		return false;
	*number = (int32_t)value;
	return true;
}

static bool parse_moment(const char *text, struct moment *moment, struct error *err)
{
	if (!text[0])
		return true;
	moment->sign = (text[0] == '+') - (text[0] == '-');
	return parse_duration(text + !!moment->sign, &moment->ns, err);
}

static bool parse_time_range(struct decode_request *request, const char *text, struct error *err)
{
	char *copy = must_strdup(text), *to = copy;
	const char *from = strsep(&to, ",");
	bool good = parse_moment(from, &request->from, err) &&
		    parse_moment(to ? to : "", &request->to, err);

	if (good && !to && !request->from.sign)
		good = fail_usage(err, "'%s' is not a time range", text);
	free(copy);
	return good || fail_remedy(err, "write FROM,TO: -5ms,+1ms counts from the trigger, and "
					"4711.25,4711.5 are perf timestamps; either may be empty");
}

static bool parse_unit(struct decode_request *request, const char *unit, struct error *err)
{
	request->wall_clock = strcmp(unit, "wall") == 0;
	request->by_time = request->wall_clock || strcmp(unit, "time") == 0;
	if (request->by_time || strcmp(unit, "count") == 0)
		return true;
	error_set_usage(err, "there is no unit '%s'", unit);
	return fail_remedy(err, "choose count (samples, instructions or branches), time or wall");
}

bool decode_request_parse(struct decode_request *request, int key, const char *value,
			  struct error *err)
{
	switch (key) {
	case OPTION_CPU:
		return parse_number(value, &request->filter.cpu, err);
	case OPTION_PID:
		return parse_number(value, &request->filter.pid, err);
	case OPTION_TID:
		return parse_number(value, &request->filter.tid, err);
	case OPTION_TIME:
		return parse_time_range(request, value, err);
	case OPTION_SYMFS:
		request->symfs = value;
		return file_exists("%s/.", value) || fail_usage(err, "%s is not a folder", value);
	case OPTION_DEBUGINFOD:
		return downloads_start(err);
	case OPTION_EVENT:
		request->event = value;
		return true;
	case OPTION_INLINE:
		request->inlined = true;
		return true;
	case OPTION_WHOLE_STACKS:
		request->whole_stacks = true;
		return true;
	case OPTION_UNIT:
		return parse_unit(request, value, err);
	case OPTION_STALL:
		request->stall_only = true;
		return true;
	default:
		return selection_parse(&request->selection, key, value, err);
	}
}

/* The one option that has a letter, -o, takes the last bit. */
static uint64_t bit_of(int key)
{
	return UINT64_C(1) << (key < OPTION_NO_LETTER ? 63 : key - OPTION_NO_LETTER);
}

bool decode_request_has(const struct decode_request *request, int key)
{
	return request->given & bit_of(key);
}

void decode_request_mark(struct decode_request *request, const struct command_option *options,
			 int key)
{
	while (options->key != key)
		options++;
	if (decode_request_has(request, key) && options->value == VALUE_NEEDED && key != OPTION_ID)
		print_warning("--%s was given more than once; only the last one is used",
			      options->name);
	request->given |= bit_of(key);
}

static uint64_t time_of(struct moment moment, uint64_t trigger_ns)
{
	if (!moment.sign)
		return moment.ns;
	return moment.sign < 0 ? sub_sat(trigger_ns, moment.ns)
			       : trigger_ns + min_u64(moment.ns, UNKNOWN - trigger_ns);
}

static bool resolve_times(struct trace_filter *filter, const struct decode_request *request,
			  uint64_t trigger_ns, struct error *err)
{
	if ((request->from.sign || request->to.sign) && (!trigger_ns || trigger_ns == UNKNOWN)) {
		error_set_usage(err, "--time: the recording has no trigger to count from");
		return fail_remedy(err, "give perf timestamps in seconds, without a sign");
	}
	filter->from_ns = time_of(request->from, trigger_ns);
	filter->to_ns = time_of(request->to, trigger_ns);
	if (filter->from_ns <= filter->to_ns)
		return true;
	error_set_usage(err, "--time: the range ends before it begins");
	return fail_remedy(err, "put the earlier time first; the trigger itself is +0");
}

/* Merged snapshots have the summary, and so the trigger, of the newest. */
static void name_trigger(const struct decode_request *request, const struct snapshot *snapshot)
{
	const struct summary *summary = &snapshot->summary;
	char id[32] = "";

	if (snapshot->merged_count < 2 || !(request->from.sign || request->to.sign ||
					    (request->stall_only && summary->call_ns != UNKNOWN)))
		return;
	if (summary->id)
		text_format(id, sizeof(id), "#%" PRIu64 ", ", summary->id);
	print_warning("%s the trigger of the newest of %zu snapshots (%s%s); "
		      "choose another with --id",
		      request->stall_only ? "--stall uses" : "--time counts from",
		      snapshot->merged_count, id, summary->trigger ? summary->trigger : "unknown");
}

static bool check_cpu(const struct decoding *decoding, int32_t cpu, struct error *err)
{
	const struct summary *summary = &decoding->snapshot->summary;
	struct cpus traced = { 0 };
	char *list;

	for (size_t i = 0; i < decoding->track_count; i++)
		if (decoding->tracks[i].cpu < 0 || decoding->tracks[i].cpu == cpu)
			return true;
	for (size_t i = 0; i < summary->buffer_count; i++)
		cpus_add(&traced, summary->buffers[i].cpu);
	if (cpu < 0 || cpus_has(&traced, cpu) || !cpus_count(&traced))
		return true;
	list = cpus_format(&traced);
	error_set(err, "the recording has no trace from CPU %d", cpu);
	error_set_remedy(err, "choose from %s", list);
	free(list);
	return false;
}

/* The cursor returns to the start of the line, so that the next output overwrites the progress. */
static void show_progress(struct progress *progress)
{
	struct decode_run *run = (struct decode_run *)progress;
	uint64_t now = clock_monotonic_ns();

	if (now - run->shown_ns < (run->shown ? REFRESH_NS : QUIET_NS))
		return;
	run->shown = true;
	run->shown_ns = now;
	fprintf(stderr, "  decoding: %u%% of %s\r",
		(unsigned)scale(progress->done, 100, max_u64(progress->total, 1)),
		format_size(progress->total).text);
}

bool decode_run_explain(struct decode_run *run, bool brief, struct error *err)
{
	const struct trace_filter *filter = &run->options.filter;
	struct explain_request request = EXPLAIN_REQUEST;

	request.tid = filter->tid;
	request.period = (struct period){ filter->from_ns, filter->to_ns };
	request.progress = &run->progress;
	request.brief = brief;
	run->explanation = explanation_build(run->decoding, &request, err);
	return run->explanation;
}

static bool limit_to_stall(struct decode_run *run, struct error *err)
{
	struct trace_filter *filter = &run->options.filter, given = *filter;
	const struct explanation *explanation;

	if (!decode_run_explain(run, true, err))
		return false;
	explanation = run->explanation;
	if (!explanation->stall_count) {
		error_set(err, "--stall: the recording has no stall%s%s",
			  explanation->note_count ? "; " : "",
			  explanation->note_count ? explanation->notes[0] : "");
		return fail_remedy(err, "omit --stall, and choose with --tid and --time");
	}
	*filter = stall_filter(explanation->stalls, explanation->stalls->tid);
	filter->cpu = given.cpu;
	filter->pid = given.pid;
	return true;
}

unsigned decode_request_profile_flags(const struct decode_request *request)
{
	return request->wall_clock ? PROFILE_WALL_CLOCK : 0;
}

bool decode_run_open(struct decode_run *run, const struct decode_request *request,
		     const struct snapshot *snapshot, struct error *err)
{
	run->shown_ns = clock_monotonic_ns();
	run->progress.tick = !run->quiet && isatty(STDERR_FILENO) ? show_progress : NULL;
	run->options =
		(struct walk_options){ request->filter, request->inlined,
				       .progress = &run->progress, .waits = request->wall_clock,
				       .whole_stacks = request->whole_stacks };
	name_trigger(request, snapshot);
	return resolve_times(&run->options.filter, request, snapshot->summary.time_ns, err) &&
	       (run->decoding =
			decoding_open_event(snapshot, request->symfs, request->event, err)) &&
	       check_cpu(run->decoding, request->filter.cpu, err) &&
	       (!request->stall_only || limit_to_stall(run, err));
}

bool decode_run_load(struct decode_run *run, const struct decode_request *request,
		     const struct operands *paths, struct error *err)
{
	run->loaded = selection_load(&request->selection, paths, err);
	return run->loaded && decode_run_open(run, request, run->loaded, err);
}

void decode_run_print_notes(struct decode_run *run, const struct walk_result *result)
{
	if (run->shown)
		fprintf(stderr, "%32s\r", "");
	run->shown = false;
	for (size_t i = 0; result && !run->quiet && i < result->note_count; i++)
		print_warning("%s", result->notes[i]);
}

void decode_run_end(struct decode_run *run)
{
	decode_run_print_notes(run, NULL);
	explanation_free(run->explanation);
	decoding_close(run->decoding);
	snapshot_free(run->loaded);
}

bool fail_time_unit(struct error *err)
{
	error_set(err, "this trace has no timing information");
	return fail_remedy(err, "omit --unit, or record with timestamps or with cpu-clock");
}
