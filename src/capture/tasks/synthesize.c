/* Encodes task events as perf records. */
#include "capture/tasks/synthesize.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/memory.h"
#include "base/records.h"
#include "base/text.h"
#include "symbols/symbol_table.h"

static void count_activity(struct synthesizer *synth, int32_t pid)
{
	uint64_t *count = map_get(&synth->activity, (uint32_t)pid);

	if (!count) {
		count = must_alloc(1, sizeof(*count));
		map_put(&synth->activity, (uint32_t)pid, count);
	}
	++*count;
}

void synthesize_count_records(struct synthesizer *synth, const uint8_t *bytes, size_t size)
{
	struct record record;
	struct sample_id sample_id;

	for (size_t at = 0; record_at(bytes + at, size - at, &record); at += record.size)
		if (record_sample_id(&record, SAMPLE_ID_FIELDS | PERF_SAMPLE_IP, &sample_id))
			count_activity(synth, sample_id.pid);
}

void synthesize_running_task(struct synthesizer *synth, struct sample_id running)
{
	*ARRAY_ADD(synth->starts, synth->start_count) = running;
	count_activity(synth, running.pid);
}

static void add_ids(struct bytes *out, int32_t first, int32_t second)
{
	bytes_add_u32(out, (uint32_t)first);
	bytes_add_u32(out, (uint32_t)second);
}

static void write_mapping(struct bytes *out, const struct task_event *event)
{
	const struct object *object = event->mapping.object;

	add_ids(out, event->pid, event->tid);
	bytes_add_u64(out, event->mapping.start);
	bytes_add_u64(out, event->mapping.size);
	bytes_add_u64(out, event->mapping.offset);
	bytes_add_u32(out, major(object->device));
	bytes_add_u32(out, minor(object->device));
	bytes_add_u64(out, object->inode);
	bytes_add_u64(out, object->inode_generation);
	bytes_add_u32(out, event->mapping.prot);
	bytes_add_u32(out, event->mapping.flags);
	bytes_add_padded(out, object->path, 8);
}

static bool is_code(const struct task_event *event)
{
	return event->type == PERF_RECORD_MMAP2 && (event->mapping.prot & PROT_EXEC);
}

static void write_event(struct bytes *out, const struct task_event *event, uint64_t id)
{
	struct sample_id sample_id = { event->pid, event->tid, event->time_ns, id, 0 };
	uint16_t misc = 0;
	size_t start;

	if (event->type == PERF_RECORD_MMAP2)
		misc = PERF_RECORD_MISC_USER | (is_code(event) ? 0 : PERF_RECORD_MISC_MMAP_DATA);
	if (event->type == PERF_RECORD_COMM && event->name.exec)
		misc = PERF_RECORD_MISC_COMM_EXEC;
	start = record_begin(out, event->type, misc);
	if (event->type == PERF_RECORD_MMAP2) {
		write_mapping(out, event);
	} else if (event->type == PERF_RECORD_COMM) {
		add_ids(out, event->pid, event->tid);
		bytes_add_padded(out, event->name.text, 8);
	} else if (event->type == PERF_RECORD_ITRACE_START) {
		add_ids(out, event->pid, event->tid);
		sample_id.cpu = event->cpu;
	} else {
		add_ids(out, event->pid, event->parent.pid);
		add_ids(out, event->tid, event->parent.tid);
		bytes_add_u64(out, event->time_ns);
	}
	record_end(out, start, SAMPLE_ID_FIELDS, &sample_id);
}

static void write_kernel(struct bytes *out, const struct kernel_image *kernel, uint64_t id,
			 struct snapshot *snapshot)
{
	for (size_t i = 0; i < kernel->count; i++) {
		const struct kernel_part *part = &kernel->parts[i];
		size_t start = record_begin(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);
		char name[sizeof(part->name) + sizeof(kernel->symbol)];

		/* The kernel's name ends with the symbol whose address is in the offset field. */
		text_format(name, sizeof(name), "%s%s", part->name, i ? "" : kernel->symbol);
		add_ids(out, -1, 0);
		bytes_add_u64(out, part->start);
		bytes_add_u64(out, part->size);
		bytes_add_u64(out, i ? 0 : part->start);
		bytes_add_padded(out, name, 8);
		record_end(out, start, SAMPLE_ID_FIELDS,
			   &(struct sample_id){ .pid = -1, .id = id });
		*ARRAY_ADD(snapshot->objects, snapshot->object_count) = (struct snapshot_object){
			.kind = i ? OBJECT_MODULE : OBJECT_KERNEL,
			.path = must_strdup(part->name),
			.build_id = part->build_id,
			.uses = 1,
		};
	}
}

/* Finds the kind of object that decoding a mapping requires. Returns false if there is none. */
static bool classify(const struct task_event *event, enum object_kind *kind)
{
	const char *path = event->mapping.object->path;

	if (is_jit_mapping(path))
		*kind = OBJECT_JIT_MAP;
	else if (strcmp(path, "[vdso]") == 0 && event->mapping.start > UINT32_MAX)
		*kind = OBJECT_VDSO;
	else
		*kind = OBJECT_FILE;
	return *kind != OBJECT_FILE || (path[0] == '/' && path[1] != '/');
}

/* LISTED maps each object to its index in the snapshot's list. */
static void list_object(const struct synthesizer *synth, const struct task_event *event,
			struct map *listed, struct snapshot *snapshot)
{
	const uint64_t *activity = map_get(&synth->activity, (uint32_t)event->pid);
	uint64_t uses = (activity ? *activity : 0) + synth->all_ran, key;
	const struct object *object = event->mapping.object;
	enum object_kind kind;
	size_t *index;

	if (!classify(event, &kind) || (kind == OBJECT_JIT_MAP && !uses))
		return;
	key = kind == OBJECT_JIT_MAP ? (uint32_t)event->pid : object->key;
	index = map_get(listed, key);
	if (!index) {
		struct snapshot_object added = { .kind = kind };

		if (kind == OBJECT_JIT_MAP)
			added.path = must_format("/tmp/perf-%d.map", event->pid);
		else
			added = (struct snapshot_object){ kind, must_strdup(object->path),
							  .device = object->device,
							  .inode = object->inode };
		index = must_copy(&snapshot->object_count, 1, sizeof(*index));
		map_put(listed, key, index);
		*ARRAY_ADD(snapshot->objects, snapshot->object_count) = added;
	}
	snapshot->objects[*index].uses += uses;
	if (uses)
		snapshot->objects[*index].pid = event->pid;
}

/* Titles can hold private text, so those of processes that did not run are left out. */
static void list_titles(const struct synthesizer *synth, struct titles *titles,
			const struct task_event *events, size_t count, struct snapshot *snapshot)
{
	struct map listed = { 0 };

	for (size_t i = 0; i < count; i++)
		if ((synth->all_ran || map_get(&synth->activity, (uint32_t)events[i].pid)) &&
		    !map_put(&listed, (uint32_t)events[i].pid, &listed))
			titles_add_to(titles, events[i].pid, snapshot);
	map_free(&listed, NULL);
}

static int by_time(const void *a, const void *b)
{
	const struct task_event *first = a, *second = b;

	return first->time_ns != second->time_ns ? compare_u64(first->time_ns, second->time_ns)
						 : compare_u64(first->order, second->order);
}

static void add_code_changes(struct bytes *out, const struct bytes *changes,
			     const struct snapshot *snapshot)
{
	struct event_finder events;

	if (!changes->size)
		return;
	events = event_finder_of(snapshot);
	bytes_add(out, changes->data, changes->size);
	records_sort(out, &events);
	event_finder_free(&events);
}

void synthesize_finish(struct synthesizer *synth, const struct tasks *tasks,
		       const struct kernel_image *kernel, uint64_t since_ns,
		       struct snapshot *snapshot)
{
	struct task_event *events =
		must_alloc(tasks->event_count + synth->start_count, sizeof(*events));
	struct map listed = { 0 };
	struct bytes out = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < tasks->event_count; i++)
		if (tasks->events[i]->ended_ns >= max_u64(since_ns, 1))
			events[count++] = *tasks->events[i];
	for (size_t i = 0; i < synth->start_count; i++) {
		const struct sample_id *start = &synth->starts[i];

		events[count++] = (struct task_event){
			PERF_RECORD_ITRACE_START, start->pid,          start->tid,
			.time_ns = start->time,   .order = UINT64_MAX, .cpu = start->cpu
		};
	}
	qsort(events, count, sizeof(*events), by_time);
	write_kernel(&out, kernel, synth->id, snapshot);
	for (size_t i = 0; i < count; i++) {
		write_event(&out, &events[i], synth->id);
		if (is_code(&events[i]))
			list_object(synth, &events[i], &listed, snapshot);
	}
	list_titles(synth, tasks->titles, events, count, snapshot);
	/* The kernel runs for every process. It is listed first. */
	for (size_t i = kernel->count;
	     kernel->count && !synth->kernel_last && i < snapshot->object_count; i++)
		snapshot->objects[0].uses += snapshot->objects[i].uses;
	add_code_changes(&out, &synth->code_changes, snapshot);
	snapshot->state = extent_adopt(out.data, out.size);
	bytes_free(&synth->code_changes);
	map_free(&listed, free);
	map_free(&synth->activity, free);
	free(synth->starts);
	free(events);
}
