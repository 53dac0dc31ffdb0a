/* Writes the notes that tell the user what a walk's results do not cover. */
#include "decode/events/notes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/cpus.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "base/wait_records.h"
#include "decode/events/jit_notes.h"

enum {
	MAX_NAMED_IMAGES = 8
};

#define NOTE(walk, ...)                                                                            \
	(*ARRAY_ADD((walk)->result->notes, (walk)->result->note_count) = must_format(__VA_ARGS__))

static void note_owners(struct walk *walk)
{
	if (walk->owners_by & OWNER_BY_CONTEXT)
		NOTE(walk, "threads were identified from the trace's context packets, whose IDs "
			   "belong to the root PID namespace");
	if (walk->owners_by & OWNER_BY_SWITCHES)
		NOTE(walk,
		     "threads were identified from context-switch records%s; trace near a switch "
		     "may be attributed to the wrong thread",
		     walk->owners_by & OWNER_BY_CONTEXT ? " where there is no context packet" : "");
	if (walk->owners_by & OWNER_UNKNOWN)
		NOTE(walk,
		     "some trace has no thread; to identify threads, record with context packets, "
		     "with timestamps and context-switch records, or with --per-thread");
}

static const char *const hole_causes[HOLE_REASONS] = {
	[HOLE_OVERWRITTEN] = "overwritten",
	[HOLE_CUT] = "cut off by -S",
	[HOLE_NOT_SAVED] = "between snapshots",
	[HOLE_PAUSED] = "tracing was off",
};

/* Appends the cause and the buffers of the holes that have REASON. */
static void add_cause(struct coverage_text *line, const struct hole *holes, size_t count,
		      enum hole_reason reason)
{
	struct cpus cpus = { 0 };
	bool several = false;
	int32_t tid = -1;
	char *list;

	for (const struct hole *hole = holes; hole < holes + count; hole++) {
		if (hole->reason != reason)
			continue;
		cpus_add(&cpus, hole->cpu);
		several |= tid >= 0 && tid != hole->tid;
		tid = hole->tid;
	}
	list = cpus_format(&cpus);
	text_append(line->text, sizeof(line->text), "%s", hole_causes[reason]);
	if (list[0])
		text_append(line->text, sizeof(line->text), " on CPU%s %.64s",
			    cpus_count(&cpus) > 1 ? "s" : "", list);
	else if (several)
		text_append(line->text, sizeof(line->text), " for several threads");
	else if (tid >= 0)
		text_append(line->text, sizeof(line->text), " for thread %d", tid);
	free(list);
}

struct coverage_text hole_describe(const struct hole *hole)
{
	struct coverage_text line = { "" };

	add_cause(&line, hole, 1, hole->reason);
	return line;
}

struct coverage_text coverage_describe(const struct walk_result *result)
{
	struct coverage_text line = { "" };
	const char *separator = ": ";

	if (!result->uncovered_ns)
		return line;
	text_format(line.text, sizeof(line.text), "%s of %s not covered",
		    format_duration(result->uncovered_ns).text,
		    format_duration(period_length(result->period)).text);
	for (enum hole_reason reason = 0; reason < HOLE_REASONS; reason++) {
		if (!holes_length(result->holes, result->hole_count, 1U << reason))
			continue;
		text_append(line.text, sizeof(line.text), "%s", separator);
		add_cause(&line, result->holes, result->hole_count, reason);
		separator = "; ";
	}
	return line;
}

struct coverage_text call_coverage_describe(const struct call_coverage *call)
{
	uint64_t length = period_length(call->period);
	struct coverage_text line = { "" };

	if (!length)
		return line;
	if (call->held_ns == length && call->gaps) {
		text_format(line.text, sizeof(line.text),
			    "the snapshot spans all of the call, but its trace has %" PRIu64
			    " gap%s",
			    call->gaps, call->gaps > 1 ? "s" : "");
		return line;
	}
	if (call->held_ns == length)
		return (struct coverage_text){ "the snapshot holds all of the call" };
	text_format(line.text, sizeof(line.text),
		    "only %s of the call's %s is held (%" PRIu64 "%%)",
		    format_duration(call->held_ns).text, format_duration(length).text,
		    scale(call->held_ns, 100, length));
	if (call->buffer_size)
		text_append(line.text, sizeof(line.text), "; --buffer %s should hold it all",
			    format_size(call->buffer_size).text);
	return line;
}

static void note_holes(struct walk *walk)
{
	static const char *const remedies[HOLE_REASONS] = {
		[HOLE_OVERWRITTEN] = "; a larger --buffer reaches further back",
		[HOLE_CUT] = "; a larger -S reaches further back",
		[HOLE_NOT_SAVED] = "",
		[HOLE_PAUSED] = "",
	};
	const struct walk_result *result = walk->result;
	uint64_t covered_ns = 0, first_ns = UNKNOWN;

	for (enum hole_reason reason = 0; reason < HOLE_REASONS; reason++) {
		uint64_t length = holes_length(result->holes, result->hole_count, 1U << reason);
		struct coverage_text cause = { "" };

		if (!length)
			continue;
		add_cause(&cause, result->holes, result->hole_count, reason);
		NOTE(walk, "data is missing for %s of %s (%s)%s", format_duration(length).text,
		     format_duration(period_length(result->period)).text, cause.text,
		     remedies[reason]);
	}
	for (size_t i = 0; i < result->hole_count; i++)
		if (result->holes[i].next)
			covered_ns = max_u64(covered_ns, result->holes[i].period.to_ns);
	for (size_t i = 0; i < walk->decoding->track_count; i++)
		first_ns = min_u64(first_ns, walk->decoding->tracks[i].buffer->from_ns);
	/* If all that the snapshot has is newer than the holes, they do not distort it. */
	if (first_ns < covered_ns && covered_ns < result->period.to_ns &&
	    walk->decoding->track_count > 1 && walk->options.filter.cpu < 0)
		NOTE(walk,
		     "the buffers reach back unequally far, so the shares may mislead; --time "
		     "%" PRIu64 ".%09" PRIu64 ", selects the last %s, where nothing is overwritten",
		     covered_ns / NS_PER_S, covered_ns % NS_PER_S,
		     format_duration(result->period.to_ns - covered_ns).text);
	if (result->call.held_ns < period_length(result->call.period))
		NOTE(walk, "%s", call_coverage_describe(&result->call).text);
	if (walk->has_waits && !walk->decoding->machine.coverage.all_cpus)
		NOTE(walk, "not every CPU was recorded, so time off the CPU includes any time on "
			   "the others");
}

static void note_cut_stacks(struct walk *walk)
{
	const struct perf_event_attr *attr = &walk->decoding->event->attr.attr;
	uint64_t count = walk->result->cut_stacks;

	if (count && event_is_unwound(attr))
		NOTE(walk,
		     "%" PRIu64 " of %" PRIu64
		     " stacks were too deep for the %s copied of each, and "
		     "are shown under [truncated]; --call-graph dwarf,SIZE copies up to 64K",
		     count, walk->stacks, format_size(attr->sample_stack_user).text);
	else if (count)
		NOTE(walk,
		     "%" PRIu64 " of %" PRIu64 " stacks were cut at the depth limit, and are shown "
		     "under [truncated]; the sysctl kernel.perf_event_max_stack sets that limit",
		     count, walk->stacks);
}

static void note_skipped_flow(struct walk *walk)
{
	uint64_t from_ns = walk->result->stacks_from_ns;

	if (from_ns && walk->ranges)
		NOTE(walk,
		     "calls were followed from %s before the time range, so stacks lack the "
		     "callers that have not run since then; --whole-stacks decodes from the start",
		     format_duration(walk->options.filter.from_ns - from_ns).text);
}

static void note_gaps(struct walk *walk)
{
	static const char *const causes[GAP_REASONS] = {
		[GAP_MISSING] = "trace was overwritten or not saved",
		[GAP_OVERFLOW] = "the hardware or the kernel dropped trace",
		[GAP_UNSYNCED] = "trace has no sync point before it",
		[GAP_NO_CODE] = "the code that was executed is not available",
		[GAP_BAD] = "trace is damaged, or does not match the code",
	};

	for (size_t i = 0; i < GAP_REASONS; i++) {
		uint64_t count = walk->result->gaps[i].count, bytes = walk->result->gaps[i].bytes;
		const char *cause = causes[i];

		if (i == GAP_MISSING && !bytes)
			cause = "trace was not saved, or tracing was off during a snapshot, a "
				"gauge reading, a pause or a resize, or between recordings";
		if (count)
			NOTE(walk, "%" PRIu64 " %s%s%s: %s", count, count == 1 ? "gap" : "gaps",
			     bytes ? " of at least " : "", bytes ? format_size(bytes).text : "",
			     cause);
	}
	if (walk->decoding->machine.lost_records)
		NOTE(walk,
		     "the kernel dropped %" PRIu64
		     " records, so samples, names, mappings or switches "
		     "may be missing",
		     walk->decoding->machine.lost_records);
}

/* The kernel creates mappings such as [uprobes], so --symfs cannot supply them. */
static bool has_file(const struct image *image)
{
	return image->kind == OBJECT_FILE && image->path[0] != '[';
}

/* Returns why an image that was executed could not be decoded or symbolized, or NULL. */
static const char *problem_of(const struct walk *walk, const struct image *image)
{
	bool needed = map_get(&walk->missing_code, (uintptr_t)image);

	if (!image->path || (!image->nameless && !needed) || image->dump)
		return NULL;
	if (image->kind == OBJECT_MODULE || (image->kind == OBJECT_FILE && !has_file(image)))
		return needed ? "its code was not recorded" : NULL;
	if (image->kind == OBJECT_FILE || image->kind == OBJECT_VDSO || needed)
		return image->trouble;
	if (image->symbols.count || image->symbols.bad_lines)
		return NULL;
	if (image->kind == OBJECT_JIT_MAP)
		return image->symbols.text ? "the JIT map has no entries"
					   : "the JIT map was not found";
	return image->symbols.text ? "its symbols have no addresses; copy /proc/kallsyms as root"
				   : "its symbols were not recorded";
}

static void note_images(struct walk *walk)
{
	const struct images *images = &walk->decoding->machine.images;
	size_t problems = 0;
	bool files = false;

	for (size_t i = 0; i < images->count; i++) {
		const char *trouble = problem_of(walk, images->all[i]);
		const struct symbol_table *table = &images->all[i]->symbols;
		const struct jit_runtime *runtime = images->all[i]->runtime;

		if (trouble && problems++ < MAX_NAMED_IMAGES)
			NOTE(walk, "%s: %s%s%s", images->all[i]->path, trouble, runtime ? "; " : "",
			     runtime ? runtime->remedy : "");
		if (table->bad_lines)
			NOTE(walk,
			     "%s: ignored line %zu and %zu more, which are not of the form %s",
			     (images->all[i]->map ? images->all[i]->map : images->all[i])->path,
			     table->first_bad_line, table->bad_lines - 1,
			     images->all[i]->kind == OBJECT_KERNEL ? "HEX_ADDRESS TYPE NAME"
								   : "HEX_ADDRESS HEX_SIZE NAME");
		files |= trouble && has_file(images->all[i]);
	}
	if (problems > MAX_NAMED_IMAGES)
		NOTE(walk, "%zu more binaries are missing", problems - MAX_NAMED_IMAGES);
	if (files)
		NOTE(walk, "use --symfs DIR to name a folder that has the recorded binaries");
}

static void note_debug_files(struct walk *walk)
{
	const struct images *images = &walk->decoding->machine.images;

	for (size_t i = 0; i < images->count; i++) {
		struct image *image = images->all[i];

		if (walk->options.lines && image->symbols_read)
			image_dwarf(image);
		if (image->dwarf_trouble && (walk->options.lines || walk->options.inlined))
			NOTE(walk, "%s: %s", image->path, image->dwarf_trouble);
		if (image->download_trouble)
			NOTE(walk, "%s: %s", image->path, image->download_trouble);
	}
}

static void note_samples(struct walk *walk)
{
	const struct snapshot_event *event = walk->decoding->event;
	uint64_t fields = event->attr.attr.sample_type;
	uint64_t broken = walk->result->broken_stacks, all = walk->result->user_stacks;

	if (event_is_unwound(&event->attr.attr) && broken > all / 5)
		NOTE(walk,
		     "%" PRIu64 "%% of the stacks end early, in code that has neither call frame "
		     "information nor frame pointers, or that has switched stacks",
		     100 * broken / all);
	else if ((fields & PERF_SAMPLE_CALLCHAIN) && broken > all / 3)
		NOTE(walk,
		     "%" PRIu64 "%% of the stacks have no caller, probably because the code has no "
		     "frame pointers; record with --call-graph dwarf",
		     100 * broken / all);
	if (walk->other_samples)
		NOTE(walk, "only %s is counted; --event NAME shows the other %" PRIu64 " samples",
		     event->name ? event->name : "the first event", walk->other_samples);
	if (walk->values && !walk->ranges)
		NOTE(walk, "the trace has PTWRITE values but no instruction flow; 'auxtop export "
			   "--format csv' lists them");
}

static void note_events_beside_trace(struct walk *walk)
{
	const struct snapshot *snapshot = walk->decoding->snapshot;

	if (walk->decoding->content == CONTENT_SAMPLES || walk->options.all_events)
		return;
	for (size_t i = 0; i < snapshot->event_count; i++) {
		const struct snapshot_event *event = &snapshot->events[i];

		if (event->name && event_is_requested(&event->attr.attr) &&
		    !decoding_is_of_source(snapshot, event))
			NOTE(walk, "%s was also recorded; --event NAME shows its samples",
			     event->name);
	}
}

void notes_write(struct walk *walk)
{
	bool seen = false;

	if (walk->options.only_symbol_notes) {
		note_images(walk);
		jit_notes_write(walk);
		return;
	}
	note_owners(walk);
	note_holes(walk);
	note_skipped_flow(walk);
	note_gaps(walk);
	note_images(walk);
	note_debug_files(walk);
	jit_notes_write(walk);
	note_samples(walk);
	note_events_beside_trace(walk);
	note_cut_stacks(walk);
	for (size_t i = 0; i < walk->thread_count; i++)
		seen |= walk->all[i]->seen;
	if (seen && walk->options.inlined && !walk->found_inlined)
		NOTE(walk, "--inline has no effect: %s",
		     walk->decoding->content == CONTENT_FLOW
			     ? "it applies to sampled stacks and SPE, not to instruction flow"
			     : "no sample is in an inlined function that has debug information");
	if (!seen && !walk->has_waits && !walk->result->hole_count &&
	    !filter_is_empty(&walk->options.filter))
		NOTE(walk, "no trace matches the filter; run 'auxtop report --json' without it to "
			   "see the trace's threads and times");
}
