/* `auxtop export --format perfetto`: the JSON trace format that Perfetto's UI opens. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "app/export.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "decode/spans.h"

enum {
	NAME_SIZE = 512,
	MADE_UP_IDS = 1 << 30, /* for trace that no thread owns, and each CPU's idle task */
};

struct timeline {
	struct export_job *job;
	FILE *out;
	struct map threads;   /* that have been named */
	struct map functions; /* their names and objects as JSON, by id */
	bool untimed;
};

/* Writes microseconds to the nanosecond. */
#define MICROSECONDS "%" PRIu64 ".%03" PRIu64
#define IN_MICROSECONDS(ns) (ns) / 1000, (ns) % 1000

/* The caller frees it. */
static char *quote(const char *text)
{
	json_t *value = json_text(text);
	char *quoted = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

	json_decref(value);
	return quoted ? quoted : must_strdup("null");
}

static int32_t id_or_made_up(int32_t id, uint32_t index)
{
	return id > 0 ? id : (int32_t)(MADE_UP_IDS + index);
}

static void begin_entry(struct timeline *timeline, const char *phase,
			const struct traced_thread *thread)
{
	fprintf(timeline->out, ",\n{\"ph\":\"%s\",\"pid\":%d,\"tid\":%d", phase,
		id_or_made_up(thread ? thread->pid : -1, 0),
		id_or_made_up(thread ? thread->tid : -1, thread ? thread->index + 1 : 0));
}

static void name_thread(struct timeline *timeline, const struct traced_thread *thread)
{
	char *name;

	if (map_put(&timeline->threads, thread->index, timeline))
		return;
	name = quote(thread->name ? thread->name : "unknown");
	for (int process = 0; process <= (thread->pid == thread->tid); process++) {
		begin_entry(timeline, "M", thread);
		fprintf(timeline->out, ",\"name\":\"%s_name\",\"args\":{\"name\":%s}}",
			process ? "process" : "thread", name);
	}
	free(name);
}

/* Its name, and the start of its arguments. */
static const char *describe(struct timeline *timeline, const struct function *function)
{
	char *text = map_get(&timeline->functions, function->id), *name, *object;
	char label[NAME_SIZE];

	if (text)
		return text;
	name = quote(export_label(label, sizeof(label), function));
	object = quote(function->image->path);
	text = must_format("\"name\":%s,\"args\":{\"object\":%s", name, object);
	map_put(&timeline->functions, function->id, text);
	free(name);
	free(object);
	return text;
}

static bool check_output(const struct timeline *timeline, struct error *err)
{
	return !ferror(timeline->out) ||
	       fail_errno(err, errno, "cannot write to %s", timeline->job->output.path);
}

static bool write_span(void *context, const struct call_span *span, struct error *err)
{
	struct timeline *timeline = context;

	timeline->untimed |= span->untimed;
	name_thread(timeline, span->thread);
	begin_entry(timeline, "X", span->thread);
	fprintf(timeline->out,
		",\"ts\":" MICROSECONDS ",\"dur\":" MICROSECONDS ",\"cat\":\"%s\",%s%s}}",
		IN_MICROSECONDS(span->from_ns), IN_MICROSECONDS(span->to_ns - span->from_ns),
		!span->function ? "off_cpu"
		: span->sampled ? "sampled"
				: "call",
		span->function ? describe(timeline, span->function)
			       : "\"name\":\"off CPU\",\"args\":{",
		span->whole || span->sampled ? "" : ",\"partial\":true");
	return check_output(timeline, err);
}

/* Takes over NAME. */
static void write_mark(struct timeline *timeline, const struct traced_thread *thread, uint64_t time,
		       char *name)
{
	char *quoted = quote(name);

	if (thread)
		name_thread(timeline, thread);
	begin_entry(timeline, "i", thread);
	fprintf(timeline->out, ",\"ts\":" MICROSECONDS ",\"s\":\"%s\",\"name\":%s}",
		IN_MICROSECONDS(time), thread ? "t" : "g", quoted);
	free(quoted);
	free(name);
}

static bool write_event(void *context, const struct traced_event *event, struct error *err)
{
	if (event->time_ns == UNKNOWN || (event->kind != TRACED_GAP && event->kind != TRACED_VALUE))
		return true;
	write_mark(context, event->thread, event->time_ns,
		   event->kind == TRACED_GAP ? must_format("gap: %s", gap_name(event->reason))
					     : must_format("ptwrite 0x%" PRIx64, event->value));
	return check_output(context, err);
}

static void write_trigger(struct timeline *timeline, const struct summary *summary)
{
	if (timeline->untimed && !timeline->job->run.quiet)
		print_warning("the trace has no time, so a nanosecond stands for one of its %s",
			      timeline->job->run.decoding->unit);
	if (!timeline->untimed && summary->trigger && summary->time_ns &&
	    summary->time_ns != UNKNOWN)
		write_mark(timeline, NULL, summary->time_ns,
			   must_format("trigger: %s%s%s", summary->trigger,
				       summary->detail ? " " : "",
				       summary->detail ? summary->detail : ""));
}

bool export_perfetto(struct export_job *job, struct error *err)
{
	struct timeline timeline = { .job = job, .out = job->output.stream };
	struct span_handlers handlers = { write_span, write_event, &timeline };
	struct walk_result result;
	bool done;

	fprintf(timeline.out,
		"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":%d,"
		"\"name\":\"process_name\",\"args\":{\"name\":\"no process\"}}",
		MADE_UP_IDS);
	done = spans_walk(job->run.decoding, &job->run.options, &handlers, &result, err);
	decode_run_tell(&job->run, &result);
	if (done) {
		write_trigger(&timeline, &job->snapshot->summary);
		fputs("\n]}\n", timeline.out);
	}
	walk_result_free(&result);
	map_free(&timeline.threads, NULL);
	map_free(&timeline.functions, free);
	return done;
}
