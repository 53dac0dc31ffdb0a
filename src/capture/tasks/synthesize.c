#include "capture/tasks/synthesize.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/memory.h"
#include "base/records.h"
#include "base/text.h"
#include "symbols/symbol_table.h"

static void count_activity(struct synthesizer *synthesizer, int32_t pid)
{
	uint64_t *count = map_get(&synthesizer->activity, (uint32_t)pid);

	if (!count) {
		count = must_alloc(1, sizeof(*count));
		map_put(&synthesizer->activity, (uint32_t)pid, count);
	}
	++*count;
}

void synthesize_count_records(struct synthesizer *synthesizer, const uint8_t *bytes, size_t size)
{
	struct record record;
	struct sample_id sample_id;

	for (size_t at = 0; record_at(bytes + at, size - at, &record); at += record.size)
		if (record_sample_id(&record, SAMPLE_ID_FIELDS | PERF_SAMPLE_IP, &sample_id))
			count_activity(synthesizer, sample_id.pid);
}

void synthesize_running_task(struct synthesizer *synthesizer, struct sample_id running)
{
	*ARRAY_ADD(synthesizer->starts, synthesizer->start_count) = running;
	count_activity(synthesizer, running.pid);
}

static void add_ids(struct bytes *out, int32_t first, int32_t second)
{
	bytes_add_u32(out, (uint32_t)first);
	bytes_add_u32(out, (uint32_t)second);
}

static void write_mapping(struct bytes *out, const struct task_event *task_event)
{
	const struct object *object = task_event->mapping.object;

	add_ids(out, task_event->pid, task_event->tid);
	bytes_add_u64(out, task_event->mapping.start);
	bytes_add_u64(out, task_event->mapping.size);
	bytes_add_u64(out, task_event->mapping.offset);
	bytes_add_u32(out, major(object->device));
	bytes_add_u32(out, minor(object->device));
	bytes_add_u64(out, object->inode);
	bytes_add_u64(out, object->inode_generation);
	bytes_add_u32(out, task_event->mapping.prot);
	bytes_add_u32(out, task_event->mapping.flags);
	bytes_add_padded(out, object->path, 8);
}

static bool is_code(const struct task_event *task_event)
{
	return task_event->type == PERF_RECORD_MMAP2 && (task_event->mapping.prot & PROT_EXEC);
}

static void write_task_event(struct bytes *out, const struct task_event *task_event, uint64_t id)
{
	struct sample_id sample_id = { task_event->pid, task_event->tid, task_event->time_ns, id,
				       0 };
	uint16_t misc = 0;
	size_t start;

	if (task_event->type == PERF_RECORD_MMAP2)
		misc = PERF_RECORD_MISC_USER |
		       (is_code(task_event) ? 0 : PERF_RECORD_MISC_MMAP_DATA);
	if (task_event->type == PERF_RECORD_COMM && task_event->name.exec)
		misc = PERF_RECORD_MISC_COMM_EXEC;
	start = record_begin(out, task_event->type, misc);
	if (task_event->type == PERF_RECORD_MMAP2) {
		write_mapping(out, task_event);
	} else if (task_event->type == PERF_RECORD_COMM) {
		add_ids(out, task_event->pid, task_event->tid);
		bytes_add_padded(out, task_event->name.text, 8);
	} else if (task_event->type == PERF_RECORD_ITRACE_START) {
		add_ids(out, task_event->pid, task_event->tid);
		sample_id.cpu = task_event->cpu;
	} else {
		add_ids(out, task_event->pid, task_event->parent.pid);
		add_ids(out, task_event->tid, task_event->parent.tid);
		bytes_add_u64(out, task_event->time_ns);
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

/* What a mapping needs beside the records. False if it needs nothing. */
static bool classify(const struct task_event *task_event, enum object_kind *kind)
{
	const char *path = task_event->mapping.object->path;

	if (is_jit_mapping(path))
		*kind = OBJECT_JIT_MAP;
	else if (strcmp(path, "[vdso]") == 0 && task_event->mapping.start > UINT32_MAX)
		*kind = OBJECT_VDSO;
	else
		*kind = OBJECT_FILE;
	return *kind != OBJECT_FILE || (path[0] == '/' && path[1] != '/');
}

/* LISTED has the place of each object in the snapshot's list. */
static void list_object(const struct synthesizer *synthesizer, const struct task_event *task_event,
			struct map *listed, struct snapshot *snapshot)
{
	const uint64_t *activity = map_get(&synthesizer->activity, (uint32_t)task_event->pid);
	uint64_t uses = (activity ? *activity : 0) + synthesizer->all_ran, key;
	const struct object *object = task_event->mapping.object;
	enum object_kind kind;
	size_t *place;

	if (!classify(task_event, &kind) || (kind == OBJECT_JIT_MAP && !uses))
		return;
	key = kind == OBJECT_JIT_MAP ? (uint32_t)task_event->pid : object->key;
	place = map_get(listed, key);
	if (!place) {
		struct snapshot_object added = { .kind = kind };

		if (kind == OBJECT_JIT_MAP)
			added.path = must_format("/tmp/perf-%d.map", task_event->pid);
		else
			added = (struct snapshot_object){ kind, must_strdup(object->path),
							  .device = object->device,
							  .inode = object->inode };
		place = must_copy(&snapshot->object_count, 1, sizeof(*place));
		map_put(listed, key, place);
		*ARRAY_ADD(snapshot->objects, snapshot->object_count) = added;
	}
	snapshot->objects[*place].uses += uses;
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

void synthesize_finish(struct synthesizer *synthesizer, const struct tasks *tasks,
		       const struct kernel_image *kernel, uint64_t since_ns,
		       struct snapshot *snapshot)
{
	struct task_event *task_events = must_alloc(
		tasks->task_event_count + synthesizer->start_count, sizeof(*task_events));
	struct map listed = { 0 };
	struct bytes out = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < tasks->task_event_count; i++)
		if (tasks->task_events[i]->ended_ns >= max_u64(since_ns, 1))
			task_events[count++] = *tasks->task_events[i];
	for (size_t i = 0; i < synthesizer->start_count; i++) {
		const struct sample_id *start = &synthesizer->starts[i];

		task_events[count++] = (struct task_event){
			PERF_RECORD_ITRACE_START, start->pid,          start->tid,
			.time_ns = start->time,   .order = UINT64_MAX, .cpu = start->cpu
		};
	}
	qsort(task_events, count, sizeof(*task_events), by_time);
	write_kernel(&out, kernel, synthesizer->id, snapshot);
	for (size_t i = 0; i < count; i++) {
		write_task_event(&out, &task_events[i], synthesizer->id);
		if (is_code(&task_events[i]))
			list_object(synthesizer, &task_events[i], &listed, snapshot);
	}
	/* The kernel runs for every process. It is listed first. */
	for (size_t i = kernel->count; kernel->count && i < snapshot->object_count; i++)
		snapshot->objects[0].uses += snapshot->objects[i].uses;
	add_code_changes(&out, &synthesizer->code_changes, snapshot);
	snapshot->state = extent_adopt(out.data, out.size);
	bytes_free(&synthesizer->code_changes);
	map_free(&listed, free);
	map_free(&synthesizer->activity, free);
	free(synthesizer->starts);
	free(task_events);
}
