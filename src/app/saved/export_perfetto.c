/* `auxtop export --format perfetto`: the JSON trace format that Perfetto's UI opens. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "app/saved/export.h"
#include "app/saved/report.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "decode/analysis/spans.h"

enum {
	MANY_SPANS = 5000000,    /* about 700 MB, near the limit of a browser tab */
	SYNTHETIC_IDS = 1 << 30, /* for trace that no thread owns, and each CPU's idle task */
	HOLE_IDS = SYNTHETIC_IDS + (1 << 29),
};

/* The samples of another event are added up over intervals of this length. */
#define COUNTER_STEP_NS NS_PER_MS

/* One thread's samples of another event, in the interval that starts at FROM_NS. */
struct counter {
	struct traced_thread thread;
	char *name; /* as JSON */
	uint64_t from_ns;
	uint64_t events;
};

struct perfetto_trace {
	struct export_job *job;
	FILE *out;
	struct map threads;   /* the threads whose names have been written */
	struct map functions; /* their names and objects as JSON, by id */
	struct map tids;      /* THREADS by thread ID, with the wakers that were not traced */
	struct map sites;     /* the names and arguments of waits as JSON, by the site's address */
	struct map counters;  /* by the event's index and the thread's ID */
	uint64_t origin_ns;   /* times are relative to this; UNKNOWN until it is set */
	uint64_t start_ns;    /* no wait begins before this; may be UNKNOWN */
	uint64_t spans, wakeups;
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
	map_put(&trace->tids, (uint32_t)thread->tid, trace);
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

/* Returns the JSON for a wait's name and the start of its arguments. */
static const char *describe_site(struct perfetto_trace *trace, const struct wait_site *site)
{
	char *text = map_get(&trace->sites, (uintptr_t)site), *name, *members;
	json_t *args;

	if (text)
		return text;
	name = quote(wait_site_describe(site).text);
	args = wait_site_json(site);
	members = json_dumps(args, JSON_COMPACT | JSON_EMBED | JSON_ENSURE_ASCII);
	text = must_format("\"name\":%s,\"args\":{%s", name, members ? members : "\"kind\":null");
	map_put(&trace->sites, (uintptr_t)site, text);
	json_decref(args);
	free(members);
	free(name);
	return text;
}

static void begin_slice(struct perfetto_trace *trace, const struct traced_thread *thread,
			struct period period, const char *category)
{
	uint64_t from = since_origin(trace, period.from_ns);

	begin_entry(trace, "X", thread);
	fprintf(trace->out, ",\"ts\":" MICROSECONDS ",\"dur\":" MICROSECONDS ",\"cat\":\"%s\",",
		IN_MICROSECONDS(from), IN_MICROSECONDS(period_length(period)), category);
}

static void write_flow_end(struct perfetto_trace *trace, const char *phase,
			   const struct traced_thread *thread, uint64_t time)
{
	time = since_origin(trace, time);
	begin_entry(trace, phase, thread);
	fprintf(trace->out,
		",\"ts\":" MICROSECONDS ",\"cat\":\"wakeup\",\"name\":\"wake-up\",\"id\":%" PRIu64
		"%s}",
		IN_MICROSECONDS(time), trace->wakeups, phase[0] == 'f' ? ",\"bp\":\"e\"" : "");
}

/*
 * Each end of a flow binds to the slice that encloses it. The waker may have no sample at that
 * moment, so it gets a slice of one nanosecond.
 */
static void write_wakeup(struct perfetto_trace *trace, const struct call_span *span,
			 uint64_t woken_ns)
{
	const struct waker *waker = &span->wait->waker;
	struct traced_thread thread = { .pid = waker->pid, .tid = waker->tid };

	if (!map_put(&trace->tids, (uint32_t)waker->tid, trace))
		write_name(trace, &thread, "thread", waker->name);
	trace->wakeups++;
	begin_slice(trace, &thread, (struct period){ woken_ns, woken_ns + 1 }, "wakeup");
	fprintf(trace->out, "\"name\":\"wake-up\",\"args\":{\"tid\":%d}}", span->thread->tid);
	write_flow_end(trace, "s", &thread, woken_ns);
	write_flow_end(trace, "f", span->thread, woken_ns + 1);
}

/* The "off CPU" slice contains one slice for the reason, and one for the time after the wake-up. */
static void write_wait(struct perfetto_trace *trace, const struct call_span *span)
{
	struct period inside = { span->from_ns + 1, span->to_ns - 1 };
	struct period runnable = wait_runnable_part(span->wait, inside);
	struct period blocked = { inside.from_ns, runnable.from_ns };
	const struct waker *waker = &span->wait->waker;

	if (period_length(blocked)) {
		char *by = quote(waker->kind == WAKER_UNKNOWN ? NULL : waker_describe(waker).text);

		begin_slice(trace, span->thread, blocked, "wait");
		fprintf(trace->out, "%s,\"woken_by\":%s}}", describe_site(trace, span->wait->site),
			by);
		free(by);
	}
	if (period_length(runnable) < 2)
		return;
	begin_slice(trace, span->thread, (struct period){ runnable.from_ns + 1, runnable.to_ns },
		    "wait");
	fputs("\"name\":\"" RUNNABLE_NAME "\"}", trace->out);
	if (waker->kind == WAKER_THREAD && waker->tid > 0 &&
	    span->wait->woken_ns == runnable.from_ns)
		write_wakeup(trace, span, runnable.from_ns);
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
	if (span->wait && span->to_ns - span->from_ns > 2)
		write_wait(trace, span);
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

static void write_count(struct perfetto_trace *trace, const struct counter *counter, uint64_t time,
			uint64_t events)
{
	time = since_origin(trace, time);
	begin_entry(trace, "C", &counter->thread);
	fprintf(trace->out,
		",\"ts\":" MICROSECONDS ",\"name\":%s,\"args\":{\"per ms\":%" PRIu64 "}}",
		IN_MICROSECONDS(time), counter->name, events);
}

/*
 * A counter keeps its value until the next one, so it is set to 0 unless NEXT_NS follows at once.
 */
static void flush_counter(struct perfetto_trace *trace, struct counter *counter, uint64_t next_ns)
{
	if (counter->events)
		write_count(trace, counter, counter->from_ns, counter->events);
	if (counter->events && next_ns != counter->from_ns + COUNTER_STEP_NS)
		write_count(trace, counter, counter->from_ns + COUNTER_STEP_NS, 0);
	counter->from_ns = next_ns;
	counter->events = 0;
}

static void count_sample(struct perfetto_trace *trace, const struct traced_event *event)
{
	uint64_t key = (uint64_t)(event->perf_event - trace->job->snapshot->events) << 32 |
		       (uint32_t)event->thread->tid;
	uint64_t from_ns = event->time_ns / COUNTER_STEP_NS * COUNTER_STEP_NS;
	struct counter *counter = map_get(&trace->counters, key);

	if (!counter) {
		/* In this format a counter belongs to a process, so its name has the thread. */
		char *name = must_format(
			"%s (%s %d)", event->perf_event->name ? event->perf_event->name : "unknown",
			event->thread->name ? event->thread->name : "thread", event->thread->tid);

		counter = must_copy(&(struct counter){ *event->thread, quote(name), 0, 0 }, 1,
				    sizeof(*counter));
		map_put(&trace->counters, key, counter);
		free(name);
	}
	if (from_ns > counter->from_ns)
		flush_counter(trace, counter, from_ns);
	counter->events += event->count;
}

static void free_counter(void *counter)
{
	free(((struct counter *)counter)->name);
	free(counter);
}

static bool write_event(void *context, const struct traced_event *event, struct error *err)
{
	if (event->time_ns == UNKNOWN)
		return true;
	/* Events arrive in time order and spans do not, so the first event sets the origin. */
	since_origin(context,
		     min_u64(event->time_ns, ((struct perfetto_trace *)context)->start_ns));
	if (event->kind == TRACED_OTHER_SAMPLE)
		count_sample(context, event);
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
	struct counter *counter;
	struct walk_result result;
	bool done;

	job->run.options.other_events = job->run.options.waits = true;
	trace.start_ns = period_length(all) ? max_u64(all.from_ns, job->run.options.filter.from_ns)
					    : UNKNOWN;
	fprintf(trace.out,
		"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":%d,"
		"\"name\":\"process_name\",\"args\":{\"name\":\"no process\"}}",
		SYNTHETIC_IDS);
	done = spans_walk(job->run.decoding, &job->run.options, &handlers, &result, err);
	decode_run_print_notes(&job->run, &result);
	if (done) {
		for (size_t at = 0; (counter = map_next(&trace.counters, &at));)
			flush_counter(&trace, counter, UNKNOWN);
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
	map_free(&trace.tids, NULL);
	map_free(&trace.sites, free);
	map_free(&trace.counters, free_counter);
	return done;
}
