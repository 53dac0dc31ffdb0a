/* Creates and frees snapshots, and computes the totals of their summaries. */
#include "base/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

void summary_init(struct summary *summary)
{
	*summary = (struct summary){
		.time_ns = UNKNOWN,
		.pause_ns = UNKNOWN,
		.gap_ns = UNKNOWN,
		.call_ns = UNKNOWN,
		.trigger_tid = -1,
	};
}

void summary_free(struct summary *summary)
{
	for (size_t i = 0; i < summary->buffer_count; i++)
		free(summary->buffers[i].cpus);
	free(summary->buffers);
	free(summary->trigger);
	free(summary->detail);
	free(summary->source);
	free(summary->event);
	free(summary->target);
	free(summary->recording);
	free(summary->boot);
	free(summary->undecodable);
	summary_init(summary);
}

struct snapshot *snapshot_new(void)
{
	struct snapshot *snapshot = must_alloc(1, sizeof(*snapshot));

	summary_init(&snapshot->summary);
	snapshot->monotonic_offset_ns = UNKNOWN;
	return snapshot;
}

static void machine_free(struct machine *machine)
{
	for (size_t i = 0; i < machine->pmu_count; i++)
		free(machine->pmus[i].name);
	free(machine->pmus);
	free(machine->arch);
	free(machine->hostname);
	free(machine->release);
	free(machine->cpuid);
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	for (size_t i = 0; i < snapshot->event_count; i++) {
		free(snapshot->events[i].name);
		free(snapshot->events[i].ids);
	}
	for (size_t i = 0; i < snapshot->chunk_count; i++)
		extent_release(&snapshot->chunks[i].bytes);
	for (size_t i = 0; i < snapshot->object_count; i++) {
		free(snapshot->objects[i].path);
		extent_release(&snapshot->objects[i].contents);
		extent_release(&snapshot->objects[i].text);
		extent_release(&snapshot->objects[i].modules);
		extent_release(&snapshot->objects[i].symbols);
	}
	for (size_t i = 0; i < snapshot->title_count; i++)
		free(snapshot->titles[i].text);
	free(snapshot->titles);
	free(snapshot->normal_calls);
	summary_free(&snapshot->summary);
	machine_free(&snapshot->machine);
	extent_release(&snapshot->state);
	extent_release(&snapshot->tracing_data);
	free(snapshot->events);
	free(snapshot->trace_info);
	free(snapshot->chunks);
	free(snapshot->objects);
	free(snapshot->periods);
	free(snapshot);
}

uint64_t summary_trace_bytes(const struct summary *summary)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < summary->buffer_count; i++)
		bytes += summary->buffers[i].bytes;
	return bytes;
}

/* The detail is "FUNCTION took TIME", and the user may have typed parameters after the name. */
static bool starts_with_name(const char *detail, const char *name, size_t length)
{
	return !strncmp(detail, name, length) && (detail[length] == ' ' || detail[length] == '(');
}

/* A dot may start the suffix of a clone, but is also part of "main.serve" and "libc.so.6+0x2f". */
bool summary_timed_function(const struct summary *summary, const char *name)
{
	return summary->call_ns != UNKNOWN && summary->detail && name &&
	       (starts_with_name(summary->detail, name, strlen(name)) ||
		starts_with_name(summary->detail, name, strcspn(name, ".")));
}

struct tally summary_lost(const struct summary *summary)
{
	struct tally lost = { 0 };

	for (size_t i = 0; i < summary->buffer_count; i++)
		lost = tally_add(lost, summary->buffers[i].lost);
	return lost;
}

struct tally tally_of(uint64_t value, enum certainty certainty)
{
	if (certainty == CERTAINTY_EXACT)
		return (struct tally){ value, CERTAINTY_EXACT };
	return (struct tally){ value, value ? CERTAINTY_AT_LEAST : CERTAINTY_UNKNOWN };
}

struct tally tally_add(struct tally a, struct tally b)
{
	return tally_of(a.value + b.value, a.certainty > b.certainty ? a.certainty : b.certainty);
}

static const char *const mode_names[] = { "snapshot", "sample", "full" };
static const char *const certainty_names[] = { "exact", "at_least", "unknown" };

const char *mode_name(enum mode mode)
{
	return mode_names[mode];
}

bool mode_parse(const char *name, enum mode *mode)
{
	for (size_t i = 0; i < COUNT_OF(mode_names); i++) {
		if (strcmp(mode_names[i], name) == 0) {
			*mode = (enum mode)i;
			return true;
		}
	}
	return false;
}

const char *certainty_name(enum certainty certainty)
{
	return certainty_names[certainty];
}
