/* Derives a summary from the events and trace of an imported perf.data. */
#include "store/perfdata/perf_summary.h"

#include <stdlib.h>
#include <string.h>

#include "arch/source.h"
#include "base/digest.h"
#include "base/memory.h"
#include "base/wait_records.h"
#include "store/perfdata/perf_format.h"

enum {
	IDENTITY_BYTES = 1 << 20
};

static bool is_source(const struct snapshot *snapshot, const struct perf_event_attr *attr)
{
	const struct source *source = source_of_snapshot(snapshot);

	if (!snapshot->trace_info)
		return event_is_requested(attr);
	return attr->type ==
	       (source->pmu_type ? source->pmu_type(snapshot) : info_word(snapshot, 0));
}

static void put_source_first(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->event_count; i++) {
		struct snapshot_event event = snapshot->events[i];

		if (!is_source(snapshot, &event.attr.attr))
			continue;
		memmove(snapshot->events + 1, snapshot->events, i * sizeof(event));
		snapshot->events[0] = event;
		return;
	}
}

static int compare_buffers(const void *a, const void *b)
{
	return compare_u64(((const struct buffer_summary *)a)->index,
			   ((const struct buffer_summary *)b)->index);
}

static void order_buffers(struct snapshot *snapshot)
{
	struct buffer_summary *buffers = snapshot->summary.buffers;
	size_t count = snapshot->summary.buffer_count;

	if (!count)
		return;
	qsort(buffers, count, sizeof(*buffers), compare_buffers);
	for (size_t i = 0; i < snapshot->chunk_count; i++) {
		struct buffer_summary key = { .index = snapshot->chunks[i].idx };
		const struct buffer_summary *found =
			bsearch(&key, buffers, count, sizeof(*buffers), compare_buffers);

		snapshot->chunks[i].buffer = found ? (uint32_t)(found - buffers) : 0;
	}
}

static const char *plain_event_name(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES)
		return "cycles";
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CPU_CLOCK)
		return "cpu-clock";
	if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_TASK_CLOCK)
		return "task-clock";
	return NULL;
}

/* Returns NULL if the file does not identify the source. */
static char *name_source(const struct snapshot *snapshot)
{
	const struct snapshot_event *event = &snapshot->events[0];
	const char *name = plain_event_name(&event->attr.attr);

	if (source_of_snapshot(snapshot) != &raw_source)
		name = source_of_snapshot(snapshot)->name;
	if (name)
		return must_strdup(name);
	if (!event->name || event->attr.attr.type == PERF_TYPE_TRACEPOINT)
		return event->name ? must_strdup(event->name) : NULL;
	return must_format("%.*s", (int)strcspn(event->name, ":/"), event->name);
}

static char *name_recording(const struct extent *file)
{
	struct extent *ends = must_alloc(3, sizeof(*ends)), identity;
	struct digest digest = { "" };
	struct error ignored;

	ends[0] = extent_slice(file, 0, IDENTITY_BYTES);
	ends[1] = extent_slice(file, sub_sat(file->size, IDENTITY_BYTES), IDENTITY_BYTES);
	ends[2] = extent_adopt(must_copy(&file->size, 1, sizeof(file->size)), sizeof(file->size));
	identity = extent_join(ends, 3);
	digest_of(&identity, &digest, &ignored);
	extent_release(&identity);
	return must_format("%.16s", digest.text);
}

static bool has_aux_samples(const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->event_count; i++)
		if (snapshot->events[i].attr.attr.sample_type & PERF_SAMPLE_AUX)
			return true;
	return false;
}

void perf_summarize(struct snapshot *snapshot, const struct extent *file, bool overwritten)
{
	struct summary *summary = &snapshot->summary;
	bool has_trace = snapshot->trace_info;

	for (size_t i = 0; i < snapshot->chunk_count; i++)
		has_trace |= snapshot->chunks[i].kind == CHUNK_TRACE;
	put_source_first(snapshot);
	order_buffers(snapshot);
	summary->trigger = must_strdup("import");
	summary->source = name_source(snapshot);
	summary->event = snapshot->events[0].name ? must_strdup(snapshot->events[0].name) : NULL;
	summary->recording = name_recording(file);
	summary->sampled = !has_trace;
	summary->mode = overwritten ? MODE_SNAPSHOT : MODE_FULL;
	if (has_aux_samples(snapshot))
		summary->mode = MODE_SAMPLE;
	if (has_trace && (!snapshot->trace_info || snapshot->trace_format == TRACE_TYPE_UNDECODED))
		summary->undecodable = must_strdup("the file does not describe its trace");
	else if (has_trace && source_of_snapshot(snapshot) == &raw_source)
		summary->undecodable = must_format("auxtop has no decoder for perf's trace type %u",
						   snapshot->trace_format);
}
