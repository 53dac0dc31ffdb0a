/* Writes the notes that tell the user what a walk's results do not cover. */
#include "decode/events/notes.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/units.h"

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

	if (!image->path || (!image->nameless && !needed))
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

		if (trouble && problems++ < MAX_NAMED_IMAGES)
			NOTE(walk, "%s: %s", images->all[i]->path, trouble);
		if (table->bad_lines)
			NOTE(walk,
			     "%s: ignored line %zu and %zu more, which are not of the form %s",
			     images->all[i]->path, table->first_bad_line, table->bad_lines - 1,
			     images->all[i]->kind == OBJECT_KERNEL ? "HEX_ADDRESS TYPE NAME"
								   : "HEX_ADDRESS HEX_SIZE NAME");
		files |= trouble && has_file(images->all[i]);
	}
	if (problems > MAX_NAMED_IMAGES)
		NOTE(walk, "%zu more binaries are missing", problems - MAX_NAMED_IMAGES);
	if (files)
		NOTE(walk, "use --symfs DIR to name a folder that has the recorded binaries");
}

static void note_samples(struct walk *walk)
{
	const struct snapshot_event *event = walk->decoding->event;
	uint64_t fields = event->attr.attr.sample_type;

	if ((fields & PERF_SAMPLE_CALLCHAIN) && !(fields & PERF_SAMPLE_STACK_USER) &&
	    walk->broken_stacks > walk->user_stacks / 3)
		NOTE(walk,
		     "%" PRIu64 "%% of the stacks have no caller, probably because the code has no "
		     "frame pointers; record with --call-graph dwarf",
		     100 * walk->broken_stacks / walk->user_stacks);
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

		if (event->name && !event_is_dummy(&event->attr.attr) &&
		    !decoding_is_of_source(snapshot, event))
			NOTE(walk, "%s was also recorded; --event NAME shows its samples",
			     event->name);
	}
}

void notes_write(struct walk *walk)
{
	bool seen = false;

	note_owners(walk);
	note_gaps(walk);
	note_images(walk);
	note_samples(walk);
	note_events_beside_trace(walk);
	for (size_t i = 0; i < walk->thread_count; i++)
		seen |= walk->all[i]->seen;
	if (seen && walk->options.inlined && !walk->found_inlined)
		NOTE(walk, "--inline has no effect: %s",
		     walk->decoding->content == CONTENT_FLOW
			     ? "it applies to sampled stacks and SPE, not to instruction flow"
			     : "no sample is in an inlined function that has debug information");
	if (!seen && !filter_is_empty(&walk->options.filter))
		NOTE(walk, "no trace matches the filter; run 'auxtop report --json' without it to "
			   "see the trace's threads and times");
}
