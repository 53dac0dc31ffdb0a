/* `auxtop export --format perfetto`: the JSON trace format that Perfetto's UI opens. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "app/saved/export.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "decode/analysis/spans.h"

enum {
	MANY_SPANS = 5000000,    /* about 700 MB, near the limit of a browser tab */
	SYNTHETIC_IDS = 1 << 30, /* for trace that no thread owns, and each CPU's idle task */
	HOLE_IDS = SYNTHETIC_IDS + (1 << 29),
};

struct perfetto_trace {
	struct export_job *job;
	FILE *out;
	struct map threads;   /* the threads whose names have been written */
	struct map functions; /* their names and objects as JSON, by id */
	uint64_t origin_ns;   /* times are relative to this; UNKNOWN until it is set */
	uint64_t start_ns;    /* no wait begins before this; may be UNKNOWN */
	uint64_t spans;
	bool untimed;
};

/*
 * Perfetto reads microseconds as a double and truncates them to nanoseconds. A span that lost a
 * nanosecond could end before its callee, and be dropped. So times are kept small by subtracting an
 * origin, and a tenth of a nanosecond is added to each.
 */
#define MICROSECONDS "%" PRIu64 ".%03" PRIu64 "1"
#define IN_MICROSECONDS(ns) (ns) / 1000, (ns) % 1000
#define ORIGIN_STEP_NS (100000 * NS_PER_S)
#define ORIGIN_MARGIN_NS (10000 * NS_PER_S)

static uint64_t since_origin(struct perfetto_trace *trace, uint64_t time)
{
	if (trace->origin_ns == UNKNOWN)
		trace->origin_ns =
			sub_sat(time, ORIGIN_MARGIN_NS) / ORIGIN_STEP_NS * ORIGIN_STEP_NS;
	return sub_sat(time, trace->origin_ns);
}

/* Returns TEXT as a JSON string, which the caller frees. */
static char *quote(const char *text)
{
	json_t *value = json_text(text);
	char *quoted = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

	json_decref(value);
	return quoted ? quoted : must_strdup("null");
}

static int32_t id_or_synthetic(int32_t id, uint32_t index)
{
	return id > 0 ? id : (int32_t)(SYNTHETIC_IDS + index);
}

static void begin_entry(struct perfetto_trace *trace, const char *phase,
			const struct traced_thread *thread)
{
	fprintf(trace->out, ",\n{\"ph\":\"%s\",\"pid\":%d,\"tid\":%d", phase,
		id_or_synthetic(thread ? thread->pid : -1, 0),
		id_or_synthetic(thread ? thread->tid : -1, thread ? thread->index + 1 : 0));
}

static void write_name(struct perfetto_trace *trace, const struct traced_thread *thread,
		       const char *kind, const char *name)
{
	char *quoted = quote(name ? name : "unknown");

	begin_entry(trace, "M", thread);
	fprintf(trace->out, ",\"name\":\"%s_name\",\"args\":{\"name\":%s}}", kind, quoted);
	free(quoted);
}

static void name_thread(struct perfetto_trace *trace, const struct traced_thread *thread)
{
	if (map_put(&trace->threads, thread->index, trace))
		return;
	write_name(trace, thread, "thread", thread->name);
	if (thread->title || thread->pid == thread->tid)
		write_name(trace, thread, "process", thread->title ? thread->title : thread->name);
}

/* Returns the JSON for the function's name and the start of its arguments. */
static const char *describe(struct perfetto_trace *trace, const struct function *function)
{
	char *text = map_get(&trace->functions, function->id), *name, *object;

	if (text)
		return text;
	name = quote(function_label(function));
	object = quote(function->image->path);
	text = must_format("\"name\":%s,\"args\":{\"object\":%s", name, object);
	map_put(&trace->functions, function->id, text);
	free(name);
	free(object);
	return text;
}

static bool check_output(const struct perfetto_trace *trace, struct error *err)
{
	const char *path = trace->out == stdout ? "standard output" : trace->job->output.path;

	return !ferror(trace->out) || fail_errno(err, errno, "cannot write to %s", path);
}

static bool write_span(void *context, const struct call_span *span, struct error *err)
{
	struct perfetto_trace *trace = context;
	uint64_t from = span->untimed ? span->from_ns : since_origin(trace, span->from_ns);

	trace->spans++;
	trace->untimed |= span->untimed;
	name_thread(trace, span->thread);
	begin_entry(trace, "X", span->thread);
	fprintf(trace->out,
		",\"ts\":" MICROSECONDS ",\"dur\":" MICROSECONDS ",\"cat\":\"%s\",%s%s}}",
		IN_MICROSECONDS(from), IN_MICROSECONDS(span->to_ns - span->from_ns),
		!span->function ? "off_cpu"
		: span->sampled ? "sampled"
				: "call",
		span->function ? describe(trace, span->function)
			       : "\"name\":\"off CPU\",\"args\":{",
		span->whole || span->sampled ? ""
		: span->function             ? ",\"partial\":true"
					     : "\"partial\":true");
	return check_output(trace, err);
}

/* Takes ownership of NAME. */
static void write_mark(struct perfetto_trace *trace, const struct traced_thread *thread,
		       uint64_t time, char *name)
{
	char *quoted = quote(name);

	time = since_origin(trace, time);
	if (thread)
		name_thread(trace, thread);
	begin_entry(trace, "i", thread);
	fprintf(trace->out, ",\"ts\":" MICROSECONDS ",\"s\":\"%s\",\"name\":%s}",
		IN_MICROSECONDS(time), thread ? "t" : "g", quoted);
	free(quoted);
	free(name);
}

static bool write_event(void *context, const struct traced_event *event, struct error *err)
{
	if (event->time_ns == UNKNOWN)
		return true;
	/* Events arrive in time order and spans do not, so the first event sets the origin. */
	since_origin(context,
		     min_u64(event->time_ns, ((struct perfetto_trace *)context)->start_ns));
	if (event->kind != TRACED_GAP && event->kind != TRACED_VALUE)
		return true;
	write_mark(context, event->thread, event->time_ns,
		   event->kind == TRACED_GAP ? must_format("gap: %s", gap_name(event->reason))
					     : must_format("ptwrite 0x%" PRIx64, event->value));
	return check_output(context, err);
}

/* Each buffer's holes get a track of their own, in a process named "not covered". */
static void write_holes(struct perfetto_trace *trace, const struct walk_result *result)
{
	struct map named = { 0 };

	if (result->hole_count)
		fprintf(trace->out,
			",\n{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\","
			"\"args\":{\"name\":\"not covered\"}}",
			HOLE_IDS);
	for (size_t i = 0; i < result->hole_count; i++) {
		const struct hole *hole = &result->holes[i];
		uint64_t from = since_origin(trace, hole->period.from_ns);
		uint64_t to = since_origin(trace, hole->period.to_ns);
		/* A pause can lie within another hole, and the slices of a track must nest. */
		uint32_t track = HOLE_IDS + 1 + 2 * hole->index + (hole->reason == HOLE_PAUSED);

		if (!map_put(&named, track, trace))
			fprintf(trace->out,
				",\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%u,\"name\":\"thread_name\","
				"\"args\":{\"name\":\"buffer %u\"}}",
				HOLE_IDS, track, hole->index);
		fprintf(trace->out,
			",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%u,\"ts\":" MICROSECONDS
			",\"dur\":" MICROSECONDS ",\"cat\":\"not_covered\",\"name\":\"%s\"}",
			HOLE_IDS, track, IN_MICROSECONDS(from), IN_MICROSECONDS(to - from),
			hole_describe(hole).text);
	}
	map_free(&named, NULL);
}

static void write_trigger(struct perfetto_trace *trace, const struct summary *summary)
{
	if (!trace->untimed && summary->trigger && summary->time_ns && summary->time_ns != UNKNOWN)
		write_mark(trace, NULL, summary->time_ns,
			   must_format("trigger: %s%s%s", summary->trigger,
				       summary->detail ? " " : "",
				       summary->detail ? summary->detail : ""));
}

static void print_caveats(const struct perfetto_trace *trace)
{
	if (trace->untimed)
		print_warning(
			"the trace has no timestamps, so it is shown at 1 ns for each of its %s",
			trace->job->run.decoding->unit);
	if (trace->spans > MANY_SPANS)
		print_warning("%" PRIu64 " calls may be more than Perfetto's UI can load; narrow "
			      "them with --time or --tid",
			      trace->spans);
}

bool export_perfetto(struct export_job *job, struct error *err)
{
	struct perfetto_trace trace = { .job = job,
					.out = job->output.stream,
					.origin_ns = UNKNOWN };
	struct span_handlers handlers = { write_span, write_event, &trace };
	struct period all = job->run.decoding->machine.coverage.period;
	struct walk_result result;
	bool done;

	trace.start_ns = period_length(all) ? max_u64(all.from_ns, job->run.options.filter.from_ns)
					    : UNKNOWN;
	fprintf(trace.out,
		"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":%d,"
		"\"name\":\"process_name\",\"args\":{\"name\":\"no process\"}}",
		SYNTHETIC_IDS);
	done = spans_walk(job->run.decoding, &job->run.options, &handlers, &result, err);
	decode_run_print_notes(&job->run, &result);
	if (done) {
		write_trigger(&trace, &job->snapshot->summary);
		if (!trace.untimed)
			write_holes(&trace, &result);
		fprintf(trace.out, "\n],\"otherData\":{\"origin_s\":%" PRIu64 "}}\n",
			trace.origin_ns == UNKNOWN ? 0 : trace.origin_ns / NS_PER_S);
	}
	if (done && !job->run.quiet)
		print_caveats(&trace);
	walk_result_free(&result);
	map_free(&trace.threads, NULL);
	map_free(&trace.functions, free);
	return done;
}
