#include "app/recording/stack_check.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/units.h"
#include "decode/events/events.h"

#define RETRY_NS NS_PER_S
#define INTERVAL_NS (5 * NS_PER_S)
/* The decoder copies each binary that it reads, which must not exhaust the recorder's memory. */
#define MEMORY_PART 8

enum {
	MIN_STACKS = 20,
	NOTABLE_PERCENT = 20,
	REST_FACTOR = 100, /* checks take at most 1% of the time */
};

struct stack_check {
	struct log *log;
	pthread_t thread;
	bool started; /* THREAD must be joined */
	struct progress progress;

	/* The thread owns these fields while BUSY is set. */
	atomic_bool busy;
	struct capture *capture;
	struct snapshot *snapshot;
	uint64_t max_binaries;
	uint64_t newest_ns; /* the time of the newest record that has been checked */
	uint64_t due_ns;
	bool has_result;
	bool warned;

	pthread_mutex_t lock;
	struct stack_quality quality;
};

/* Counts the samples whose innermost user frame has no name. */
struct unnamed {
	struct map by_image;
	const struct image *worst;
	uint64_t worst_count, total;
};

static bool count_unnamed(void *context, const struct traced_event *event, struct error *err)
{
	struct unnamed *unnamed = context;
	const struct image *image = event->kind == TRACED_SAMPLE ? event->function->image : NULL;
	uint64_t *count;

	(void)err;
	if (!image || event->function->name || !image->path || is_kernel_address(event->address))
		return true;
	count = map_get(&unnamed->by_image, (uintptr_t)image);
	if (!count) {
		count = must_alloc(1, sizeof(*count));
		map_put(&unnamed->by_image, (uintptr_t)image, count);
	}
	unnamed->total++;
	if (++*count > unnamed->worst_count) {
		unnamed->worst_count = *count;
		unnamed->worst = image;
	}
	return true;
}

static uint64_t percent(uint64_t part, const struct stack_quality *quality)
{
	return 100 * part / quality->checked;
}

static void advise_on_broken(struct stack_quality *quality, const struct walk_result *result,
			     uint64_t stack_size)
{
	bool deep = 2 * result->cut_stacks > quality->broken;
	char *text = quality->advice;
	size_t size = sizeof(quality->advice);

	text_format(text, size, "%" PRIu64 "%% of stacks are %s; ",
		    percent(quality->broken, quality), deep ? "too deep" : "broken");
	if (deep && !stack_size)
		text_append(text, size, "raise the sysctl kernel.perf_event_max_stack");
	else if (deep && stack_size < 60 * KIB)
		text_append(
			text, size, "record with --call-graph auto,%s",
			format_size(min_u64(power_of_two_above(2 * stack_size), 64 * KIB)).text);
	else if (!stack_size)
		text_append(text, size, "record with --call-graph dwarf");
	else
		text_append(text, size,
			    "build with frame pointers (Java: -XX:+PreserveFramePointer)%s",
			    deep ? " and record with -g" : "");
}

static void advise_on_unnamed(struct stack_quality *quality, const struct image *image)
{
	char *text = quality->advice;
	size_t size = sizeof(quality->advice);

	text_append(text, size, "%s%" PRIu64 "%% of samples are unnamed; ", text[0] ? ". " : "",
		    percent(quality->unnamed, quality));
	if (image->kind == OBJECT_JIT_MAP && text_starts(basename(image->path), "jit-"))
		text_append(text, size, "the jitdump lags behind (node: add --perf-basic-prof)");
	else if (image->kind == OBJECT_JIT_MAP && !image->runtime)
		text_append(text, size,
			    "they are in generated code, which only a perf map can name");
	else if (image->kind == OBJECT_JIT_MAP)
		text_append(text, size,
			    "the JIT must write a perf map (node: --perf-basic-prof; Java: jcmd "
			    "PID Compiler.perfmap)");
	else
		text_append(text, size, "install debug symbols for %.40s", basename(image->path));
}

/* Returns a CHECKED of 0 if there were too few stacks to judge. */
static struct stack_quality measure(struct stack_check *check)
{
	struct walk_options options = { .filter = EVERYTHING,
					.progress = &check->progress,
					.user_stacks_only = true };
	struct stack_quality quality = { 0 };
	struct walk_result result = { 0 };
	struct unnamed unnamed = { 0 };
	struct error ignored;
	struct decoding *decoding = decoding_open(check->snapshot, NULL, &ignored);

	if (decoding &&
	    events_walk(decoding, &options, count_unnamed, &unnamed, &result, &ignored) &&
	    result.user_stacks >= MIN_STACKS) {
		const struct perf_event_attr *attr = &decoding->event->attr.attr;

		quality.checked = result.user_stacks;
		quality.unnamed = unnamed.total;
		if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
			quality.broken = result.broken_stacks + result.cut_stacks;
		if (percent(quality.broken, &quality) >= NOTABLE_PERCENT)
			advise_on_broken(&quality, &result,
					 event_is_unwound(attr) ? attr->sample_stack_user : 0);
		if (unnamed.worst && percent(quality.unnamed, &quality) >= NOTABLE_PERCENT)
			advise_on_unnamed(&quality, unnamed.worst);
	}
	map_free(&unnamed.by_image, free);
	walk_result_free(&result);
	decoding_close(decoding);
	return quality;
}

static bool binaries_fit(const struct stack_check *check)
{
	for (size_t i = 0; i < check->snapshot->object_count; i++)
		if (check->snapshot->objects[i].contents.size > check->max_binaries)
			return false;
	return true;
}

static void *run(void *context)
{
	struct stack_check *check = context;
	uint64_t began_ns = clock_monotonic_ns(), rest_ns;
	struct stack_quality quality = { 0 };

	thread_lower_priority();
	capture_complete(check->capture, check->snapshot);
	if (binaries_fit(check))
		quality = measure(check);
	snapshot_free(check->snapshot);
	malloc_trim(0);
	if (quality.checked) {
		pthread_mutex_lock(&check->lock);
		check->quality = quality;
		pthread_mutex_unlock(&check->lock);
		check->has_result = true;
	}
	if (quality.advice[0] && !check->warned)
		log_add(check->log, LOG_NOTICE, "%s", quality.advice);
	check->warned |= quality.advice[0] != '\0';
	rest_ns = REST_FACTOR * clock_cpu_ns();
	check->due_ns = began_ns + max_u64(rest_ns, quality.checked ? INTERVAL_NS : RETRY_NS);
	check->busy = false;
	return NULL;
}

struct stack_check *stack_check_new(struct log *log)
{
	struct stack_check *check = must_alloc(1, sizeof(*check));

	check->log = log;
	check->due_ns = clock_monotonic_ns() + RETRY_NS;
	pthread_mutex_init(&check->lock, NULL);
	return check;
}

static void join(struct stack_check *check)
{
	if (check->started)
		pthread_join(check->thread, NULL);
	check->started = false;
}

void stack_check_poll(struct stack_check *check, struct capture *capture, bool watched)
{
	uint64_t now_ns = clock_monotonic_ns(), newest_ns = 0;
	struct error ignored;

	if (check->busy || capture_plan(capture)->source)
		return;
	join(check);
	if (now_ns < check->due_ns || (check->has_result && !watched))
		return;
	check->due_ns = now_ns + RETRY_NS;
	check->snapshot = capture_peek(capture);
	for (size_t i = 0; i < check->snapshot->chunk_count; i++)
		newest_ns = max_u64(newest_ns, check->snapshot->chunks[i].time_ns);
	if (newest_ns > check->newest_ns) {
		check->newest_ns = newest_ns;
		check->capture = capture;
		check->max_binaries = capture_plan(capture)->memory.bytes / MEMORY_PART;
		check->busy = true;
		check->started = thread_start(&check->thread, "stacks", run, check, &ignored);
	}
	if (!check->started) {
		check->busy = false;
		snapshot_free(check->snapshot);
	}
}

void stack_check_status(struct stack_check *check, struct status *status)
{
	pthread_mutex_lock(&check->lock);
	status->stacks = check->quality;
	pthread_mutex_unlock(&check->lock);
}

void stack_check_free(struct stack_check *check)
{
	if (!check)
		return;
	check->progress.cancel = true;
	join(check);
	free(check);
}
