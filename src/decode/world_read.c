/* Builds the world from a snapshot's records. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "base/text.h"
#include "decode/kernel_changes.h"
#include "decode/world.h"

enum {
	MOST_ANCESTORS = 64
};

static struct space *add_space(struct world *world, int32_t pid, uint64_t time)
{
	struct space *space = must_alloc(1, sizeof(*space));

	space->pid = pid;
	space->since_ns = time;
	space->earlier = map_put(&world->spaces, (uint32_t)pid, space);
	return space;
}

static struct thread_life *add_thread(struct world *world, int32_t pid, int32_t tid, uint64_t time)
{
	struct thread_life *thread = must_alloc(1, sizeof(*thread));

	*thread = (struct thread_life){ .pid = pid, .tid = tid, .since_ns = time };
	thread->earlier = map_put(&world->threads, (uint32_t)tid, thread);
	return thread;
}

static struct thread_life *thread_of(struct world *world, int32_t pid, int32_t tid)
{
	struct thread_life *thread = map_get(&world->threads, (uint32_t)tid);

	return thread ? thread : add_thread(world, pid, tid, 0);
}

static struct image *kernel_image(struct world *world, const struct mapping_record *mapping)
{
	struct images *images = &world->images;
	const char *kernel = images->kernel->path;

	if (!text_starts(mapping->path, kernel))
		return images_get(images, OBJECT_MODULE, mapping->path, 0, &(struct build_id){ 0 });
	text_copy(images->anchor_name, sizeof(images->anchor_name), mapping->path + strlen(kernel));
	images->kernel_anchor = mapping->offset;
	return images->kernel;
}

static struct image *user_image(struct world *world, const struct mapping_record *mapping)
{
	static const char *const anonymous[] = { "//anon", "[anon:",  "/memfd:",       "/dev/zero",
						 "[heap]", "[stack]", "/anon_hugepage" };
	struct build_id id = { .size = mapping->build_id_size };
	char name[32];

	for (size_t i = 0; i < COUNT_OF(anonymous); i++) {
		if (!text_starts(mapping->path, anonymous[i]))
			continue;
		text_format(name, sizeof(name), "/tmp/perf-%d.map", mapping->pid);
		return images_get(&world->images, OBJECT_JIT_MAP, name, 0, &(struct build_id){ 0 });
	}
	if (id.size)
		memcpy(id.bytes, mapping->build_id, id.size);
	return images_get(&world->images,
			  strcmp(mapping->path, "[vdso]") ? OBJECT_FILE : OBJECT_VDSO,
			  mapping->path, mapping->inode, &id);
}

static void take_mapping(struct world *world, const struct record *record, uint64_t time)
{
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct mapping_record mapping;
	struct space *space = &world->kernel;

	if (!record_read_mapping(record, &mapping) || !(mapping.prot & PROT_EXEC) ||
	    mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	if (mode != PERF_RECORD_MISC_KERNEL &&
	    !(space = map_get(&world->spaces, (uint32_t)mapping.pid)))
		space = add_space(world, mapping.pid, 0);
	*ARRAY_ADD(space->regions, space->region_count) = (struct region){
		.start = mapping.start,
		.end = mapping.start + min_u64(mapping.size, UNKNOWN - mapping.start),
		.offset = mapping.offset,
		.since_ns = time,
		.image = space == &world->kernel ? kernel_image(world, &mapping)
						 : user_image(world, &mapping),
	};
}

static void take_name(struct world *world, const struct record *record, uint64_t time)
{
	struct comm_record comm;
	struct thread_life *thread;

	if (!record_read_comm(record, &comm))
		return;
	thread = thread_of(world, comm.pid, comm.tid);
	free(thread->name);
	thread->name = must_strdup(comm.name);
	if (comm.exec && time)
		add_space(world, comm.pid, time);
}

static size_t count_ancestors(const struct space *space)
{
	size_t count = 0;

	while (space && (space = space->parent))
		count++;
	return count;
}

/* perf makes up a fork, at time 0, for each task that it finds running. That shares no memory. */
static void take_fork(struct world *world, const struct record *record, uint64_t time)
{
	const struct thread_life *parent;
	struct thread_life *thread;
	struct task_record fork;
	struct space *from;

	if (!record_read_task(record, &fork))
		return;
	parent = map_get(&world->threads, (uint32_t)fork.parent_tid);
	thread = time ? add_thread(world, fork.pid, fork.tid, time)
		      : thread_of(world, fork.pid, fork.tid);
	if (!thread->name && parent && parent->name)
		thread->name = must_strdup(parent->name);
	if (fork.pid == fork.parent_pid || (record->misc & PERF_RECORD_MISC_FORK_EXEC))
		return;
	from = map_get(&world->spaces, (uint32_t)fork.parent_pid);
	if (time || !map_get(&world->spaces, (uint32_t)fork.pid))
		add_space(world, fork.pid, time)->parent =
			count_ancestors(from) < MOST_ANCESTORS ? from : from->parent;
}

bool world_read_switch(const struct world *world, const struct record *record,
		       struct context_switch *change)
{
	struct stamp stamp;

	if (record->type != PERF_RECORD_SWITCH && record->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return false;
	stamp = event_finder_stamp(&world->events, record);
	*change = (struct context_switch){ stamp.time,
					   { stamp.pid, stamp.tid, stamp.cpu },
					   SWITCH_IN };
	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
		change->kind = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? SWITCH_PREEMPTED
										  : SWITCH_OUT;
	return true;
}

/* The record's body names the thread that runs from now on. */
static void take_hint(struct world *world, const struct record *record)
{
	struct stamp stamp = event_finder_stamp(&world->events, record);
	struct cursor body = record_body(record);
	struct context_switch hint = { stamp.time, { .cpu = stamp.cpu }, SWITCH_HINT };

	hint.runner.pid = (int32_t)cursor_u32(&body);
	hint.runner.tid = (int32_t)cursor_u32(&body);
	if (!body.failed)
		schedule_add(&world->schedule, &hint);
}

static void take_trace_id(struct world *world, const struct record *record)
{
	struct cursor body = record_body(record);
	uintptr_t id = cursor_u64(&body);

	if (id)
		map_put(&world->trace_ids, (uint32_t)event_finder_stamp(&world->events, record).cpu,
			(void *)id);
}

static void take_stop(struct world *world, const struct chunk *chunk, const struct record *record)
{
	struct stop_record stop;
	struct stamp stamp;

	if (!record_read_stop(record, &stop))
		return;
	stamp = event_finder_stamp(&world->events, record);
	stops_add(&world->stops,
		  &(struct trace_stop){ stop.from_ns, stamp.time, stamp.cpu, stamp.tid, chunk->lane,
					chunk->generation, stop.position });
}

/* Threads and mappings make sense only in order, so their records go to SCENE first. */
static void take_record(struct world *world, struct bytes *scene, const struct record *record)
{
	struct context_switch change;

	if (world_read_switch(world, record, &change)) {
		schedule_add(&world->schedule, &change);
		world->cpu_wide |= record->type == PERF_RECORD_SWITCH_CPU_WIDE;
		if (record->type == PERF_RECORD_SWITCH_CPU_WIDE && switch_is_out(&change))
			take_hint(world, record);
	} else if (record->type == PERF_RECORD_ITRACE_START) {
		take_hint(world, record);
	} else if (record->type == RECORD_HW_ID) {
		take_trace_id(world, record);
	} else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2 ||
		   record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_FORK ||
		   record->type == PERF_RECORD_TEXT_POKE || record->type == PERF_RECORD_KSYMBOL) {
		bytes_add(scene, record->bytes, record->size);
	}
	world->lost_records += record_lost_count(record);
}

static bool take_chunk(struct world *world, struct bytes *scene, const struct chunk *chunk,
		       struct error *err)
{
	struct record_reader reader = { .from = &chunk->bytes };
	struct record record;

	while (record_reader_next(&reader, &record, err))
		if (record.type == PERF_RECORD_UNTHROTTLE)
			take_stop(world, chunk, &record);
		else
			take_record(world, scene, &record);
	return record_reader_end(&reader);
}

static void set_scene(struct world *world, struct bytes *scene)
{
	struct record record;

	records_sort(scene, &world->events);
	FOR_EACH_RECORD (record, scene) {
		uint64_t time = event_finder_stamp(&world->events, &record).time;

		if (record.type == PERF_RECORD_COMM)
			take_name(world, &record, time);
		else if (record.type == PERF_RECORD_FORK)
			take_fork(world, &record, time);
		else if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2)
			take_mapping(world, &record, time);
	}
	kernel_changes_read(world, scene);
}

/* A thread that only its switches name still belongs to a process. */
static void add_runners(struct world *world)
{
	for (size_t i = 0; i < world->schedule.runner_count; i++) {
		const struct runner *runner = &world->schedule.runners[i];

		if (runner->pid >= 0 && runner->tid >= 0)
			thread_of(world, runner->pid, runner->tid);
	}
}

bool world_read(struct world *world, const struct snapshot *snapshot, const char *symfs,
		bool samples, struct error *err)
{
	struct bytes scene = { 0 };
	bool good;

	*world = (struct world){ .events = event_finder_of(snapshot) };
	images_init(&world->images, snapshot, symfs);
	/* Code that no record maps, such as BPF programs, is in kallsyms all the same. */
	*ARRAY_ADD(world->kernel.regions, world->kernel.region_count) =
		(struct region){ UINT64_C(1) << 63, UNKNOWN, .image = world->images.kernel };
	good = take_chunk(world, &scene, &(struct chunk){ .bytes = snapshot->state }, err);
	for (size_t i = 0; good && i < snapshot->chunk_count; i++)
		if (snapshot->chunks[i].kind == CHUNK_SIDEBAND ||
		    (samples && snapshot->chunks[i].kind == CHUNK_SAMPLES))
			good = take_chunk(world, &scene, &snapshot->chunks[i], err);
	set_scene(world, &scene);
	bytes_free(&scene);
	schedule_finish(&world->schedule);
	stops_finish(&world->stops, &world->schedule);
	add_runners(world);
	return good;
}

static void free_spaces(void *newest)
{
	for (struct space *space = newest, *earlier; space; space = earlier) {
		earlier = space->earlier;
		free(space->regions);
		free(space);
	}
}

static void free_threads(void *newest)
{
	for (struct thread_life *thread = newest, *earlier; thread; thread = earlier) {
		earlier = thread->earlier;
		free(thread->name);
		free(thread);
	}
}

void world_free(struct world *world)
{
	map_free(&world->spaces, free_spaces);
	map_free(&world->threads, free_threads);
	map_free(&world->trace_ids, NULL);
	free(world->kernel.regions);
	patches_free(&world->patches);
	schedule_free(&world->schedule);
	stops_free(&world->stops);
	event_finder_free(&world->events);
	images_free(&world->images);
}
