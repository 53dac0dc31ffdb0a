#include "capture/tasks/scene.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/memory.h"
#include "base/records.h"
#include "base/text.h"

static void count_activity(struct scene *scene, int32_t pid)
{
	uint64_t *count = map_get(&scene->activity, (uint32_t)pid);

	if (!count) {
		count = must_alloc(1, sizeof(*count));
		map_put(&scene->activity, (uint32_t)pid, count);
	}
	++*count;
}

void scene_count(struct scene *scene, const uint8_t *bytes, size_t size)
{
	struct record record;
	struct stamp stamp;

	for (size_t at = 0; record_at(bytes + at, size - at, &record); at += record.size)
		if (record_stamp(&record, STAMP_FIELDS | PERF_SAMPLE_IP, &stamp))
			count_activity(scene, stamp.pid);
}

void scene_add_start(struct scene *scene, struct stamp running)
{
	*ARRAY_ADD(scene->starts, scene->start_count) = running;
	count_activity(scene, running.pid);
}

static void add_ids(struct bytes *out, int32_t first, int32_t second)
{
	bytes_add_u32(out, (uint32_t)first);
	bytes_add_u32(out, (uint32_t)second);
}

static void write_mapping(struct bytes *out, const struct fact *fact)
{
	const struct object *object = fact->mapping.object;

	add_ids(out, fact->pid, fact->tid);
	bytes_add_u64(out, fact->mapping.start);
	bytes_add_u64(out, fact->mapping.size);
	bytes_add_u64(out, fact->mapping.offset);
	bytes_add_u32(out, major(object->device));
	bytes_add_u32(out, minor(object->device));
	bytes_add_u64(out, object->inode);
	bytes_add_u64(out, object->inode_generation);
	bytes_add_u32(out, fact->mapping.prot);
	bytes_add_u32(out, fact->mapping.flags);
	bytes_add_padded(out, object->path, 8);
}

static bool is_code(const struct fact *fact)
{
	return fact->type == PERF_RECORD_MMAP2 && (fact->mapping.prot & PROT_EXEC);
}

static void write_fact(struct bytes *out, const struct fact *fact, uint64_t id)
{
	struct stamp stamp = { fact->pid, fact->tid, fact->time_ns, id, 0 };
	uint16_t misc = 0;
	size_t start;

	if (fact->type == PERF_RECORD_MMAP2)
		misc = PERF_RECORD_MISC_USER | (is_code(fact) ? 0 : PERF_RECORD_MISC_MMAP_DATA);
	if (fact->type == PERF_RECORD_COMM && fact->name.exec)
		misc = PERF_RECORD_MISC_COMM_EXEC;
	start = record_begin(out, fact->type, misc);
	if (fact->type == PERF_RECORD_MMAP2) {
		write_mapping(out, fact);
	} else if (fact->type == PERF_RECORD_COMM) {
		add_ids(out, fact->pid, fact->tid);
		bytes_add_padded(out, fact->name.text, 8);
	} else if (fact->type == PERF_RECORD_ITRACE_START) {
		add_ids(out, fact->pid, fact->tid);
		stamp.cpu = fact->cpu;
	} else {
		add_ids(out, fact->pid, fact->parent.pid);
		add_ids(out, fact->tid, fact->parent.tid);
		bytes_add_u64(out, fact->time_ns);
	}
	record_end(out, start, STAMP_FIELDS, &stamp);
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
		record_end(out, start, STAMP_FIELDS, &(struct stamp){ .pid = -1, .id = id });
		*ARRAY_ADD(snapshot->objects, snapshot->object_count) = (struct snapshot_object){
			.kind = i ? OBJECT_MODULE : OBJECT_KERNEL,
			.path = must_strdup(part->name),
			.build_id = part->build_id,
			.uses = 1,
		};
	}
}

/* What a mapping needs beside the records. False if it needs nothing. */
static bool classify(const struct fact *fact, enum object_kind *kind)
{
	const char *path = fact->mapping.object->path;

	if (text_starts(path, "//anon") || text_starts(path, "[anon:") ||
	    text_starts(path, "/memfd:") || text_starts(path, "/dev/zero"))
		*kind = OBJECT_JIT_MAP;
	else if (strcmp(path, "[vdso]") == 0 && fact->mapping.start > UINT32_MAX)
		*kind = OBJECT_VDSO;
	else
		*kind = OBJECT_FILE;
	return *kind != OBJECT_FILE || (path[0] == '/' && path[1] != '/');
}

/* LISTED has the place of each object in the snapshot's list. */
static void list_object(const struct scene *scene, const struct fact *fact, struct map *listed,
			struct snapshot *snapshot)
{
	const uint64_t *activity = map_get(&scene->activity, (uint32_t)fact->pid);
	uint64_t uses = (activity ? *activity : 0) + scene->all_ran, key;
	const struct object *object = fact->mapping.object;
	enum object_kind kind;
	size_t *place;

	if (!classify(fact, &kind) || (kind == OBJECT_JIT_MAP && !uses))
		return;
	key = kind == OBJECT_JIT_MAP ? (uint32_t)fact->pid : object->key;
	place = map_get(listed, key);
	if (!place) {
		struct snapshot_object added = { .kind = kind };

		if (kind == OBJECT_JIT_MAP)
			added.path = must_format("/tmp/perf-%d.map", fact->pid);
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
	const struct fact *first = a, *second = b;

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

void scene_finish(struct scene *scene, const struct tasks *tasks, const struct kernel_image *kernel,
		  uint64_t since_ns, struct snapshot *snapshot)
{
	struct fact *facts = must_alloc(tasks->fact_count + scene->start_count, sizeof(*facts));
	struct map listed = { 0 };
	struct bytes out = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < tasks->fact_count; i++)
		if (tasks->facts[i]->ended_ns >= max_u64(since_ns, 1))
			facts[count++] = *tasks->facts[i];
	for (size_t i = 0; i < scene->start_count; i++) {
		const struct stamp *start = &scene->starts[i];

		facts[count++] = (struct fact){
			PERF_RECORD_ITRACE_START, start->pid,          start->tid,
			.time_ns = start->time,   .order = UINT64_MAX, .cpu = start->cpu
		};
	}
	qsort(facts, count, sizeof(*facts), by_time);
	write_kernel(&out, kernel, scene->id, snapshot);
	for (size_t i = 0; i < count; i++) {
		write_fact(&out, &facts[i], scene->id);
		if (is_code(&facts[i]))
			list_object(scene, &facts[i], &listed, snapshot);
	}
	/* The kernel runs for every process. It is listed first. */
	for (size_t i = kernel->count; kernel->count && i < snapshot->object_count; i++)
		snapshot->objects[0].uses += snapshot->objects[i].uses;
	add_code_changes(&out, &scene->code_changes, snapshot);
	snapshot->state = extent_adopt(out.data, out.size);
	bytes_free(&scene->code_changes);
	map_free(&listed, free);
	map_free(&scene->activity, free);
	free(scene->starts);
	free(facts);
}
